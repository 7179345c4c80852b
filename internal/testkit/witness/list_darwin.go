package witness

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// These ask the kernel itself, because without cgo gopsutil runs ps for each process.

func listPids() ([]int32, error) {
	procs, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int32, len(procs))
	for i := range procs {
		pids[i] = procs[i].Proc.P_pid
	}
	return pids, err
}

func parentOf(pid int32) (int32, error) {
	proc, err := unix.SysctlKinfoProc("kern.proc.pid", int(pid))
	if err != nil {
		return 0, err
	}
	return proc.Eproc.Ppid, nil
}

// commandLine is empty for a process that has gone or is not ours to read.
func commandLine(pid int32) string {
	// The answer is argc, the program's path, padding, arguments and environment.
	answer, err := unix.SysctlRaw("kern.procargs2", int(pid))
	if err != nil || len(answer) < 4 {
		return ""
	}
	_, rest, _ := strings.Cut(string(answer[4:]), "\x00")
	texts := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return strings.Join(texts[:min(int(binary.NativeEndian.Uint32(answer)), len(texts))], " ")
}
