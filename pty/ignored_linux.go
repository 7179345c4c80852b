package pty

import (
	"fmt"
	"os"
	"strings"
)

func ignoredBy(pid int) (ignored signalSet) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // one that has gone ignores nothing
	_, field, _ := strings.Cut(string(status), "\nSigIgn:")
	_, _ = fmt.Sscanf(field, "%x", &ignored)
	return ignored
}
