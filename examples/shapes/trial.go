package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

type outcome string

const (
	cleared outcome = "yes"
	leaked  outcome = "leak"   // a process outlived the stop
	hung    outcome = "hang"   // the stop or the wait did not return
	abrupt  outcome = "abrupt" // all ended, but the last output or the clean-up was lost
)

// The shapes that are judged by more than their survivors.
const (
	shapeStdoutHeld = 8
	shapeStopped    = 9
	shapeHostDies   = 10
)

const (
	hangAfter = 14 * time.Second // the slowest launcher's ladder takes 10 s
	stopLag   = time.Second      // for what is already dying when the stop returns
	hostLag   = hangAfter        // for what the host's death sets in motion
	hostArg   = "be-the-host"
)

func try(l launcher, shape fixture.Shape) (_ outcome, err error) {
	board, err := fixture.MakeBoard("")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, board.Sweep()) }()

	var output strings.Builder
	var stdout io.Writer
	if shape.Number == shapeStdoutHeld && !l.ownsStdout {
		stdout = &output
	}
	start, lag := l.start, stopLag
	if shape.Number == shapeHostDies {
		start, lag = l.startInHost, hostLag
	}
	tree, err := grow(board, func() (tree, error) { return start(fixture.Argv(shape.Steps(board)...), stdout) })
	if err != nil {
		return "", err
	}

	end := tree.stop
	if shape.RootExits {
		end = tree.wait
	}
	returned := make(chan struct{})
	go func() {
		_ = end()
		close(returned)
	}()
	select {
	case <-returned:
	case <-time.After(hangAfter):
		return hung, nil
	}

	// Marks are cheap to poll. The scan after that finds members that left none.
	ctx, cancel := context.WithTimeout(context.Background(), lag)
	defer cancel()
	if witness.Poll(ctx, func() bool { return len(witness.Living(board.Processes()...)) == 0 }) != nil {
		return leaked, nil
	}
	switch living, err := board.Living(); {
	case err != nil || len(living) > 0:
		return leaked, err
	case stdout != nil && output.String() != fixture.LastWords,
		shape.Number == shapeStopped && len(board.Marks(fixture.MarkCleaned)) == 0:
		return abrupt, nil
	}
	return cleared, nil
}

// growing admits a few trees at a time to the part of a trial that needs the
// processor. The rest is mostly waiting.
var growing = make(chan struct{}, runtime.NumCPU())

// grow starts a tree and waits until its shape is complete.
func grow(board fixture.Board, start func() (tree, error)) (tree, error) {
	growing <- struct{}{}
	defer func() { <-growing }()
	t, err := start()
	if err != nil {
		return t, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), witness.Patience)
	defer cancel()
	if _, err := board.Wait(ctx, fixture.MarkRoot); err != nil {
		return t, errors.Join(err, t.stop())
	}
	return t, nil
}

// startInHost has another process start the command. To stop is to kill that.
func (l launcher) startInHost(argv []string, _ io.Writer) (tree, error) {
	host := exec.Command(fixture.Path(), append([]string{hostArg, l.name}, argv...)...)
	host.Stderr = os.Stderr
	return tree{stop: func() error { return errors.Join(host.Process.Kill(), host.Wait()) }}, host.Start()
}

// hostIfAsked takes over a process that startInHost started.
func hostIfAsked() {
	if len(os.Args) < 4 || os.Args[1] != hostArg {
		return
	}
	for _, l := range launchers() {
		if l.name != os.Args[2] {
			continue
		}
		if _, err := l.start(os.Args[3:], nil); err != nil {
			log.Fatal(err)
		}
		time.Sleep(fixture.Lifetime)
	}
	os.Exit(fixture.ExitExpired)
}
