package mcpcheck

import (
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/dispatch"
)

func TestMain(m *testing.M) { cmdtest.Main(m, dispatch.Group("mcp", "", Command())) }
