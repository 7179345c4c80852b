package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	dropin "github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	scriptArgument = "script"

	markStarting = "starting"
	markStarted  = "started"
	markStopping = "stopping"

	// exitScriptFailed tells a host that failed from one that was killed.
	exitScriptFailed = 3
)

// A script tells a host which trees to start, and when to be killed.
type script struct {
	backend  string
	board    fixture.Board
	lifetime time.Duration // from the first Start, or from the last if a fault follows that
	fault    fault
	seasoned bool // it has run commands before, so it has a guard and a spare cgroup
	way      way
	shapes   []fixture.Shape
}

func (s script) args() []string {
	args := []string{scriptArgument, s.backend, s.board.Dir, s.lifetime.String(), s.fault.name, strconv.FormatBool(s.seasoned), s.way.name}
	for _, shape := range s.shapes {
		args = append(args, strconv.Itoa(shape.Number))
	}
	return args
}

func readScript(args []string) (s script, err error) {
	if len(args) < 7 {
		return s, errUsage
	}
	s.backend, s.board.Dir = args[0], args[1]
	var known bool
	if s.fault, known = faultNamed(args[3]); !known {
		return s, errUsage
	}
	if s.seasoned, err = strconv.ParseBool(args[4]); err != nil {
		return s, errUsage
	}
	i := slices.IndexFunc(ways, func(w way) bool { return w.name == args[5] })
	if i < 0 {
		return s, errUsage
	}
	s.way = ways[i]
	for _, arg := range args[6:] {
		number, err := strconv.Atoi(arg)
		if err != nil || number < 1 || number > 10 {
			return s, errUsage
		}
		s.shapes = append(s.shapes, fixture.ShapeNumber(number))
	}
	s.lifetime, err = time.ParseDuration(args[2])
	return s, err
}

// playScript is the host of one round. It sends the kill itself, because a timer
// in another process could not aim inside a call as short as Start.
func playScript(args []string) error {
	s, err := readScript(args)
	if err != nil {
		return err
	}
	signal.Reset(syscall.SIGTERM)
	if err = s.play(); s.fault.job != nil {
		time.Sleep(time.Second) // a signal to the group can end a helper, and so fail Start, before it ends the host
	}
	fmt.Fprintln(os.Stderr, "soak:", err)
	os.Exit(exitScriptFailed)
	return nil
}

// play returns only if it fails.
func (s script) play() error {
	d, err := driverNamed(s.backend)
	if err != nil {
		return err
	}
	for i := 0; s.seasoned && i < 3; i++ {
		cmd := dropin.Command("true")
		cmd.Options.Drivers, cmd.SysProcAttr = []proctree.Driver{d}, detached() // a fate that no later tree may share
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	self, err := os.FindProcess(os.Getpid())
	if err == nil && s.fault.before != nil {
		err = s.fault.before()
	}
	if err != nil {
		return err
	}
	die := self.Kill
	if s.fault.job != nil {
		die = func() error { return errors.Join(s.board.Post(markStopping), signalGroup(self.Pid, s.fault.job[0])) }
	}
	doom := func() { time.AfterFunc(s.lifetime, func() { _ = die() }) }
	var trees []*proctree.Cmd
	for i, shape := range s.shapes {
		if err := s.board.Post(markStarting); err != nil {
			return err
		}
		if i == 0 && s.fault.after == nil {
			doom()
		}
		cmd, err := s.way.start(s.rootArgs(shape), proctree.Options{Drivers: []proctree.Driver{d}, Grace: hostGrace, Linger: -1, Settle: s.lifetime / 2})
		if err := errors.Join(err, s.board.Post(markStarted)); err != nil {
			return err
		}
		trees = append(trees, cmd)
	}
	if s.fault.after != nil {
		doom()
		if err := s.fault.after(trees); err != nil {
			return err
		}
	}
	time.Sleep(fixture.Lifetime)
	return errors.New("the host was not killed")
}

func (s script) rootArgs(shape fixture.Shape) []string {
	if !s.fault.nested {
		return fixture.Args(shape.Steps(s.board)...)
	}
	s.lifetime, s.fault, s.shapes = fixture.Lifetime/2, faults()[0], []fixture.Shape{shape}
	return s.args()
}
