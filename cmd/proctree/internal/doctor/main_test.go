package doctor

import (
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/run"
)

func TestMain(m *testing.M) { cmdtest.Main(m, Command(), SpecimenCommand(), run.Command()) }
