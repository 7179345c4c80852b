package testenv

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// RequireVariable lists, with commas, what a test may not skip for want of: a
// backend, a program, or one of the facilities below.
const RequireVariable = "PROCTREE_TEST_REQUIRE"

// The facilities that a machine may lack.
const (
	Pty        = "pty"
	Root       = "root"
	Namespaces = "namespaces"
)

// Required reports whether [RequireVariable] names what.
func Required(what string) bool {
	return slices.Contains(strings.Split(os.Getenv(RequireVariable), ","), what)
}

// Need returns if missing is nil. Otherwise it skips t with that reason, or fails
// t if what is [Required].
func Need(t testing.TB, what string, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case Required(what):
		t.Fatalf("%s names %s, but: %v", RequireVariable, what, missing)
	default:
		t.Skipf("this needs %s: %v", what, missing)
	}
}

// NeedProgram returns the path of one of the system's programs.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, name, err)
	return path
}

// NeedRoot returns if the test runs as root.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Need(t, Root, os.ErrPermission)
	}
}
