package conformance

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var systemCases = []testCase{
	{"StillActiveExitCode", testStillActiveExitCode},
	{"SysProcAttr", testSysProcAttr},
}

var (
	signalCases  []testCase
	systemDeaths []death
)

func ownSession(bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// underWine reports whether limits and accounting are only pretended.
func underWine() bool { return testenv.UnderWine() }

// isConsoleHost recognises the process that Windows adds to a tree that has a
// console of its own.
func isConsoleHost(pid int) bool {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(handle)
	var image [windows.MAX_PATH]uint16
	size := uint32(len(image))
	return windows.QueryFullProcessImageName(handle, 0, &image[0], &size) == nil &&
		strings.EqualFold(filepath.Base(windows.UTF16ToString(image[:size])), "conhost.exe")
}

// GetExitCodeProcess also gives this code for a process that is still running.
func testStillActiveExitCode(t *testing.T, s suite) {
	const stillActive = 259
	tr := s.open(t)
	tr.start(fixture.Exit(stillActive))
	tr.expectExit(driver.Exit{Code: stillActive})
	tr.kill()
}

func testSysProcAttr(t *testing.T, s suite) {
	tr := s.open(t)
	tr.request = "SysProcAttr"
	spec := tr.spec(fixture.Exit(1))
	spec.SysProcAttr = &syscall.SysProcAttr{CmdLine: windows.ComposeCommandLine(fixture.Argv(fixture.Exit(7)))}
	tr.startSpec(spec)
	tr.expectExit(driver.Exit{Code: 7})
}
