package testenv

import (
	"testing"

	"golang.org/x/sys/windows"
)

// UnderWine reports whether the program runs under Wine.
func UnderWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

// SkipUnderWine skips t under Wine. lack completes the sentence "Wine ...".
func SkipUnderWine(t testing.TB, lack string) {
	t.Helper()
	if UnderWine() {
		t.Skip("this needs real Windows: Wine " + lack)
	}
}
