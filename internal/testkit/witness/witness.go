// Package witness judges life and death for tests. It shares no code with the
// backends, so a fault in theirs cannot hide a survivor.
//
// A zombie is dead, a process with any live thread is alive, and a later owner
// of an id is another process.
package witness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A Process is one process, told apart from other owners of its id.
type Process struct {
	Pid   int
	Birth int64  // when it started, in the system's own unit
	Name  string // what messages call it
}

// Watch identifies the process that has pid now. If there is none, the result
// is a Process that is not alive.
func Watch(pid int) Process {
	birth, _ := observe(pid)
	return Process{Pid: pid, Birth: birth}
}

func (p Process) String() string {
	if p.Name == "" {
		return fmt.Sprint(p.Pid)
	}
	return fmt.Sprintf("%d (%.200s)", p.Pid, p.Name)
}

// Described returns p, named by its command line.
func (p Process) Described() Process {
	p.Name = commandLine(int32(p.Pid))
	return p
}

// Alive reports whether p can still run, now or once it is resumed.
func (p Process) Alive() bool {
	birth, alive := observe(p.Pid)
	return alive && birth == p.Birth
}

// cannotTell stops the program, since "dead" would let any check pass.
func cannotTell(err error) {
	panic(fmt.Sprintf("witness: cannot tell life from death: %v", err))
}

// Kill ends p if it is alive, so that a failed test leaves nothing behind.
func (p Process) Kill() error {
	if err := checkTarget(p.Pid); err != nil {
		return err
	}
	// Where the system has handles, taking one first pins the identity.
	handle, err := os.FindProcess(p.Pid)
	if err == nil {
		defer func() { _ = handle.Release() }()
	}
	if !p.Alive() {
		return nil
	}
	if err == nil {
		err = handle.Kill()
	}
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}

func checkTarget(pid int) error {
	if pid <= 1 || pid == os.Getpid() {
		return fmt.Errorf("witness: refusing to kill process %d", pid)
	}
	return nil
}

// Living returns those of procs that are alive.
func Living(procs ...Process) []Process {
	return slices.DeleteFunc(slices.Clone(procs), func(p Process) bool { return !p.Alive() })
}

// Find returns the living processes, other than the caller, whose command line
// contains text. Each is named by its command line.
func Find(text string) ([]Process, error) {
	pids, err := listPids()
	if err != nil {
		return nil, fmt.Errorf("witness: listing processes: %w", err)
	}
	var found []Process
	for _, pid := range pids {
		if int(pid) == os.Getpid() || !strings.Contains(commandLine(pid), text) {
			continue
		}
		// Reading again, between two looks at the identity, ties the line to it.
		if p := Watch(int(pid)).Described(); strings.Contains(p.Name, text) && p.Alive() {
			found = append(found, p)
		}
	}
	return found, nil
}

// Children returns the living children of p, each named by its command line.
func (p Process) Children() ([]Process, error) {
	pids, err := listPids()
	if err != nil {
		return nil, fmt.Errorf("witness: listing processes: %w", err)
	}
	var children []Process
	for _, pid := range pids {
		if parent, err := parentOf(pid); err != nil || int(parent) != p.Pid {
			continue
		}
		// On Windows an older process can name an earlier owner of p's id.
		if child := Watch(int(pid)); child.Birth >= p.Birth && child.Alive() {
			children = append(children, child.Described())
		}
	}
	return children, nil
}

// Poll calls done until it returns true, or returns ctx's error. It always
// looks once more after ctx has ended.
func Poll(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 64*time.Millisecond) {
		err := ctx.Err()
		if done() {
			return nil
		}
		if err != nil {
			return err
		}
		time.Sleep(pause)
	}
}
