package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	scriptArgument = "script"

	markStarting = "starting"
	markStarted  = "started"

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
	shapes   []fixture.Shape
}

func (s script) args() []string {
	args := []string{scriptArgument, s.backend, s.board.Dir, s.lifetime.String(), s.fault.name, strconv.FormatBool(s.seasoned)}
	for _, shape := range s.shapes {
		args = append(args, strconv.Itoa(shape.Number))
	}
	return args
}

func readScript(args []string) (s script, err error) {
	if len(args) < 6 {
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
	for _, arg := range args[5:] {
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
	fmt.Fprintln(os.Stderr, "soak:", s.play())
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
		cmd := proctree.Command("true")
		cmd.Drivers = []proctree.Driver{d}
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
	doom := func() { time.AfterFunc(s.lifetime, func() { _ = self.Kill() }) }
	var trees []*proctree.Cmd
	for i, shape := range s.shapes {
		if err := s.board.Post(markStarting); err != nil {
			return err
		}
		cmd := proctree.Command(fixture.Path(), s.rootArgs(shape)...)
		cmd.Drivers, cmd.Settle, cmd.Grace = []proctree.Driver{d}, s.lifetime/2, hostGrace
		if i == 0 && s.fault.after == nil {
			doom()
		}
		if err := errors.Join(cmd.Start(), s.board.Post(markStarted)); err != nil {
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
