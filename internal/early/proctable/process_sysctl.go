//go:build unix && (!linux || imitatemacos)

package proctable

// Arguments returns pid's command line, or nil if it has begun to exit.
func Arguments(pid int) []string {
	args, _ := Describe(pid)
	return args
}

// HoldsSocket says yes, as these systems do not tell.
func HoldsSocket(int, string) bool { return true }

// Cgroup returns "": only Linux has cgroups.
func Cgroup(int) string { return "" }

// Effort returns a number that changes when e works. Processor time is counted finely here.
func Effort(e Entry, _ int64) int64 { return int64(e.CPU) }
