package run

import (
	"runtime"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestMain(m *testing.M) { cmdtest.Main(m, append(HiddenCommands(), Command())...) }

// ample is a --timeout that a test waits out, and by which its fixtures must be ready.
func ample() time.Duration {
	// The other systems are slow to start a process, and the imitation of macOS to list them.
	if runtime.GOOS != "linux" || testenv.Required("lineage") {
		return cmdtest.Ample
	}
	return 2500 * time.Millisecond
}
