package witness

import (
	"os"
	"testing"
)

func TestCheckTarget(t *testing.T) {
	for _, pid := range []int{-1, 0, 1, os.Getpid()} {
		if checkTarget(pid) == nil {
			t.Errorf("process %d was accepted as a target", pid)
		}
	}
}
