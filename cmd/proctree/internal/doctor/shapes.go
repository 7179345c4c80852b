package doctor

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// A shape is a kind of tree, made of the system's own shell and programs. A system
// may treat those differently from ours: macOS hides their environments.
type shape struct {
	name     string
	script   string
	ending   ending
	promised func(proctree.Guarantees) bool // nil if every backend promises to end it
}

type ending int

const (
	runIsStopped ending = iota
	rootExits
	runIsKilled
)

// A shapeTrial is OK if nothing of the tree was left.
type shapeTrial struct {
	trial
	Terminal bool `json:"terminal"`
	Promised bool `json:"promised"`
}

// row returns cells for a tabwriter.
func (s shapeTrial) row() string {
	place, verdict := "no terminal", "ended"
	if s.Terminal {
		place = "terminal"
	}
	if !s.OK {
		verdict = "no: " + oneLine(*s.Error)
	}
	if !s.Promised {
		verdict += " (not promised)"
	}
	return s.Name + "\t" + place + "\t" + verdict
}

var errEscaped = errors.New("a process outlived its tree")

// tryShapes runs each shape under "proctree run", with and without a terminal.
func tryShapes(ctx context.Context, has proctree.Guarantees) []shapeTrial {
	shapes, terminals := systemShapes(), terminalChoices()
	trials := make([]shapeTrial, len(shapes)*len(terminals))
	var trying sync.WaitGroup
	for i := range trials {
		s, terminal := shapes[i/len(terminals)], terminals[i%len(terminals)]
		promised := s.promised == nil || s.promised(has)
		trying.Go(func() { trials[i] = shapeTrial{newTrial(s.name, s.try(ctx, terminal, promised)), terminal, promised} })
	}
	trying.Wait()
	return trials
}

// try does not take proctree's word. Every process of the tree holds the lifeline
// open, and only their deaths end it.
func (s shape) try(ctx context.Context, terminal, promised bool, flags ...string) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	lifeline, treeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	run := exec.CommandContext(ctx, self, slices.Concat([]string{"run", "--grace", trialGrace.String(), "--settle", trialGrace.String()}, flags, []string{"--"})...)
	letRootExit, release, err := s.start(run, treeEnd, terminal)
	treeEnd.Close()
	if err != nil {
		lifeline.Close()
		return err
	}
	defer release()

	ready, allDead := watchLifeline(lifeline)
	exited := wait.Go(func() { _ = run.Wait() }) // its status says nothing of what is left
	select {
	case <-ready:
	case <-ctx.Done():
		return errors.New("the tree did not take its shape")
	}
	switch s.ending {
	case runIsStopped:
		err = run.Process.Signal(syscall.SIGTERM)
	case rootExits:
		letRootExit()
	case runIsKilled:
		err = run.Process.Kill()
	}
	if <-exited; err != nil || ctx.Err() != nil {
		return errors.Join(errors.New("proctree run did not end as asked"), err)
	}

	timeout := escapeTimeout
	if promised {
		timeout = promiseTimeout
	}
	select {
	case <-allDead:
		return nil
	case <-time.After(timeout):
		return errEscaped
	}
}

// watchLifeline closes ready when the processes that stay have each written their
// byte, and allDead when the pipe ends.
func watchLifeline(lifeline *os.File) (ready, allDead chan struct{}) {
	ready, allDead = make(chan struct{}), make(chan struct{})
	go func() {
		defer lifeline.Close()
		if _, err := io.ReadFull(lifeline, make([]byte, stayingStages)); err != nil {
			return
		}
		close(ready)
		if _, err := io.Copy(io.Discard, lifeline); err == nil {
			close(allDead)
		}
	}()
	return ready, allDead
}

func diesWithHost(g proctree.Guarantees) bool { return g.DiesWithHost }
