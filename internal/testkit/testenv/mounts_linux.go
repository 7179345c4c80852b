package testenv

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// InOwnMounts is [InOwnProcess] in a mount namespace of the test's own. It skips the
// test without the privilege to make one.
func InOwnMounts(t *testing.T) bool {
	t.Helper()
	unshare := func(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS} }
	probe := exec.Command("/proc/self/exe", "-test.run=^$")
	unshare(probe)
	Need(t, Namespaces, probe.Run())
	if !InOwnProcess(t, unshare) {
		return false
	}
	own, _ := os.Readlink("/proc/self/ns/mnt")
	if parents, err := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/ns/mnt"); err != nil || parents == own {
		t.Fatal("not in a mount namespace of the test's own:", own, err)
	}
	return true
}

// InOwnPids is [InOwnProcess] as the first process of a pid namespace, with its
// own /proc. There a test may choose ids, and can signal nothing outside.
func InOwnPids(t *testing.T, prepare ...func(*exec.Cmd)) bool {
	t.Helper()
	unshare := func(cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
		cmd.Env = append(cmd.Environ(), ownProcVariable+"=1")
	}
	probe := exec.Command("/proc/self/exe", "-test.run=^$")
	unshare(probe)
	Need(t, Namespaces, probe.Run())
	inside := InOwnProcess(t, append(prepare, unshare)...)
	if inside && os.Getpid() != 1 {
		t.Fatal("not in a pid namespace of the test's own")
	}
	return inside
}

const ownProcVariable = "PROCTREE_TEST_OWN_PROC"

// The new /proc comes before any test code, which would find no backend without it.
func init() {
	if os.Getpid() != 1 || os.Getenv(ownProcVariable) == "" {
		return
	}
	if err := errors.Join(os.Unsetenv(ownProcVariable), syscall.Mount("proc", "/proc", "proc", 0, "")); err != nil {
		panic(err)
	}
}
