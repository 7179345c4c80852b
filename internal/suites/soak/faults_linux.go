package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/proctree"
)

func systemFaults() []fault {
	all := []fault{
		{name: "nested", nested: true},
		{name: "sleep", sleeps: true},
		{name: "one-core", before: useOneCore},
		{name: "umask", before: func() error { syscall.Umask(0o177); return nil }, after: stopFirst},
		{name: "SIGCHLD-ignored", before: func() error { signal.Ignore(syscall.SIGCHLD); return nil }},
		{name: "no-descriptors", after: thenStop(useUpDescriptors)},
		{name: "job-terminated", job: []os.Signal{syscall.SIGTSTP, syscall.SIGTERM, syscall.SIGCONT}}, // Ctrl-Z, and kill %1
		{name: "job-killed", job: []os.Signal{syscall.SIGTSTP, syscall.SIGKILL}},
		{name: "job-frozen-and-killed", job: []os.Signal{syscall.SIGSTOP, syscall.SIGKILL}},
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		return append(all, fault{name: "privilege-dropped", after: thenStop(func() error { return syscall.Setuid(nobody) })})
	}
	return append(all, fault{name: "no-threads", before: limitProcesses, after: denyHelpersThreads}) // root has no such limit
}

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// signalGroup refuses a group that the host does not lead.
func signalGroup(host int, sig os.Signal) error {
	if group, err := syscall.Getpgid(host); err != nil || group != host || host <= 1 {
		return fmt.Errorf("host %d leads no group", host)
	}
	return syscall.Kill(-host, sig.(syscall.Signal))
}

func stopFirst(trees []*proctree.Cmd) error { return trees[0].Stop(context.Background()) }

func thenStop(harm func() error) func([]*proctree.Cmd) error {
	return func(trees []*proctree.Cmd) error {
		if err := harm(); err != nil {
			return err
		}
		return stopFirst(trees)
	}
}

// useOneCore confines the calling thread, and so all that it starts.
func useOneCore() error {
	runtime.LockOSThread()
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	return unix.SchedSetaffinity(0, &one)
}

func useUpDescriptors() error {
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		return err
	}
	for {
		if _, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err != nil {
			return nil
		}
	}
}

// limitProcesses sets a limit that a tree could use up.
func limitProcesses() error {
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return err
	}
	limit := uint64(system.Procs) + 1500
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit, Max: limit})
}

// denyHelpersThreads does to the host's helpers what a tree does that uses up
// the user's limit on processes.
func denyHelpersThreads([]*proctree.Cmd) error {
	lists, err := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			if name, _ := os.ReadFile("/proc/" + child + "/comm"); strings.HasPrefix(string(name), "proctree-") {
				_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: 1, Max: 1}, nil) // and so may a helper
			}
		}
	}
	return err
}
