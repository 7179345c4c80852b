package run

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestIrreplaceableReportIsRefused(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnMounts(t) {
		return
	}
	dir := t.TempDir()
	mounted, foreign := filepath.Join(dir, "mounted"), filepath.Join(dir, "foreign")
	if err := errors.Join(os.WriteFile(mounted, nil, 0o600), syscall.Mount(mounted, mounted, "", syscall.MS_BIND, ""),
		os.WriteFile(foreign, nil, 0o600), os.Chmod(foreign, 0o666), os.Chmod(dir, os.ModeSticky|0o777)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Unmount(mounted, 0) }()
	if _, err := openReport(mounted, nil); err == nil || !strings.Contains(err.Error(), "mount point") {
		t.Errorf("onto a mount point: %v", err)
	}

	const nobody = 65534
	if err := errors.Join(os.Chdir(dir), syscall.Seteuid(nobody)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Seteuid(0) }()
	if _, err := openReport("foreign", nil); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("onto root's file in a sticky directory: %v", err)
	}
	if _, err := openReport("new", nil); err != nil {
		t.Errorf("to a new file there: %v", err)
	}
}
