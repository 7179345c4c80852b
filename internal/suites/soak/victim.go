package main

import (
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	victimArgument = "victim"

	markStarting = "starting"
	markStarted  = "started"
	markFailed   = "failed"
)

// A script tells a host which trees to start, and when to be killed.
type script struct {
	backend  string
	board    fixture.Board
	lifetime time.Duration // from the first Start
	shapes   []fixture.Shape
}

func (s script) args() []string {
	args := []string{victimArgument, s.backend, s.board.Dir, s.lifetime.String()}
	for _, shape := range s.shapes {
		args = append(args, strconv.Itoa(shape.Number))
	}
	return args
}

func readScript(args []string) (s script, err error) {
	if len(args) < 4 {
		return s, errUsage
	}
	s.backend, s.board.Dir = args[0], args[1]
	for _, arg := range args[3:] {
		number, err := strconv.Atoi(arg)
		if err != nil || number < 1 || number > 10 {
			return s, errUsage
		}
		s.shapes = append(s.shapes, fixture.ShapeNumber(number))
	}
	s.lifetime, err = time.ParseDuration(args[2])
	return s, err
}

// victim is the host of one round. It sends the kill itself, because a timer in
// another process could not aim inside a call as short as Start.
func victim(args []string) error {
	s, err := readScript(args)
	if err != nil {
		return err
	}
	return errors.Join(s.play(), s.board.Post(markFailed))
}

// play returns only if it fails.
func (s script) play() error {
	d, err := driverNamed(s.backend)
	if err != nil {
		return err
	}
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	for i, shape := range s.shapes {
		if err := s.board.Post(markStarting); err != nil {
			return err
		}
		cmd := proctree.Command(fixture.Path(), fixture.Args(shape.Steps(s.board)...)...)
		cmd.Drivers, cmd.Settle, cmd.Grace = []proctree.Driver{d}, s.lifetime/2, hostGrace
		if i == 0 {
			time.AfterFunc(s.lifetime, func() { _ = self.Kill() })
		}
		if err := errors.Join(cmd.Start(), s.board.Post(markStarted)); err != nil {
			return err
		}
	}
	time.Sleep(fixture.Lifetime)
	return errors.New("the host was not killed")
}
