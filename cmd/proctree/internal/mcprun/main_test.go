package mcprun

import (
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
)

func TestMain(m *testing.M) { cmdtest.Main(m, cmdline.Group("mcp", "", Command())) }
