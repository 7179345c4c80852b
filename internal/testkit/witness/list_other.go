//go:build !darwin

package witness

import "github.com/shirou/gopsutil/v3/process"

func listPids() ([]int32, error) { return process.Pids() }

func parentOf(pid int32) (int32, error) { return (&process.Process{Pid: pid}).Ppid() }

// commandLine is empty for a process that has gone or is not ours to read.
func commandLine(pid int32) string {
	line, _ := (&process.Process{Pid: pid}).Cmdline()
	return line
}
