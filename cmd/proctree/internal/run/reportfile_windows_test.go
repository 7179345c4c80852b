package run

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

func TestPrivateFileShutsOthersOut(t *testing.T) {
	f, err := createPrivate(filepath.Join(t.TempDir(), "report.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	access, err := windows.GetNamedSecurityInfo(f.Name(), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		t.Fatal(err)
	}
	for _, others := range []string{";WD)", ";BU)", ";AU)"} { // everyone, users, and those who have logged on
		if strings.Contains(access.String(), others) {
			t.Errorf("its permissions are %v", access)
		}
	}
}
