// Package procinfo tells what a running process is and what it uses, in the same
// terms on every system. It has no reader of its own:
//
//	Detail                         Linux, macOS and the BSDs     Windows
//	name, parent, start, usage     proctable's Entry             winproc's Entry
//	arguments, variables, program  proctable's details_*.go      winproc's memory_windows.go
//	open files and pipes           proctable's pipes*.go, and
//	                               descriptors_linux.go
//	sockets                        ports                         ports
//
// Code for Unix alone may call proctable itself, and code that runs in a helper must.
//
// A process can exit or hide at any moment, so what could not be read is zero.
package procinfo

import "time"

// Info describes a process.
type Info struct {
	Pid     int
	Parent  int
	Name    string
	Args    []string
	Started time.Time
}

// Usage is what a process has used and holds.
type Usage struct {
	CPU      time.Duration
	Resident int64 // bytes
}

// MemoryExceeds reports whether the processes together hold more than limit bytes.
func MemoryExceeds(pids []int, limit int64) (bool, error) {
	used, err := UsageOf(pids)
	if err != nil {
		return false, err
	}
	var total int64
	for _, pid := range pids {
		total += used[pid].Resident
	}
	// That counted a shared page once for each process. A true share costs more
	// to find, so take only as many as settle the question.
	for i := 0; i < len(pids) && total > limit; i++ {
		resident := used[pids[i]].Resident
		total += MemoryShare(pids[i], resident) - resident
	}
	return total > limit, nil
}
