//go:build !imitatemacos

package busy

import (
	"os"
	"strconv"
	"strings"
)

// stirrings makes up for Linux's coarse count of processor time. It adds what pid has
// written and, unless it has threads and so a runtime's timers, how often it has slept.
func stirrings(pid int) int64 {
	read := func(file string) string {
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file) // it may have gone
		return string(text)
	}
	count, status := field(read("io"), "wchar"), read("status")
	if field(status, "Threads") == 1 {
		count += field(status, "voluntary_ctxt_switches")
	}
	return count
}

func field(text, name string) int64 {
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	return n
}
