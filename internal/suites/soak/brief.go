package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	dropin "github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

// A line is a brief tree of the system's own programs, as a shell or a build tool
// starts them. Its members hold descriptor 3 for as long as they live.
type line struct {
	script string // for sh, with a sleep that /proc may hide as $0
	needs  fixture.Reach
	status int // -1 if the root has to be stopped
}

var lines = []line{
	{script: "exit 0"},
	{script: "exit 3", status: 3},
	{script: "exec true"},
	{script: "echo words | cat"},
	{script: "exec sleep 0.018"},
	{script: "sleep 40 &"},
	{script: `"$0" 40 &`},
	{script: "setsid sleep 40 &", needs: fixture.Tracked},
	{script: `setsid env -i "$0" 40 &`, needs: fixture.Contained},
	{script: "exec sleep 40", status: -1},
	{script: "trap '' TERM; sleep 40 & wait", status: -1},
}

// hiddenSleep copies sleep to a file that cannot be read. Under hidepid, /proc does
// not show an ordinary user a process that runs it.
func hiddenSleep(dir string) (string, error) {
	path, err := exec.LookPath("sleep")
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "sleep")
	return path, os.WriteFile(path, program, 0o111)
}

// A briefPlan is the life of one line.
type briefPlan struct {
	backend backend
	line    line
	sleep   string
	dropIn  bool
	tracked bool // os/exec starts it, under Track
	grace   time.Duration
	cancel  time.Duration // after Start, or 0 for never
}

func newBriefPlan(r *rand.Rand, b backend, sleep string) briefPlan {
	p := briefPlan{backend: b, sleep: sleep, grace: between(r, time.Millisecond, 30*time.Millisecond)}
	p.line = pick(r, slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.needs > fixture.ReachOf(b.declared) }))
	if r.IntN(2) == 0 { // most commands simply end
		p.line = pick(r, lines[:3])
	}
	// Package exec keeps the tree in the host's group, where a hidden orphan can outrun the stamp.
	p.dropIn = r.IntN(2) == 0 && (b.declared.Contained || !strings.Contains(p.line.script, "$0"))
	p.tracked = r.IntN(8) == 0 && p.line.needs <= fixture.Tracked && !strings.Contains(p.line.script, "$0")
	if p.line.status < 0 || r.IntN(4) == 0 {
		p.cancel = between(r, 50*time.Microsecond, 50*time.Millisecond)
	}
	return p
}

func (p briefPlan) String() string {
	return fmt.Sprintf("%s, %q, drop-in %v, tracked %v, cancelled after %v, grace %v", p.backend.Name(), p.line.script, p.dropIn, p.tracked, p.cancel, p.grace)
}

func (p briefPlan) live(context.Context, fixture.Board) error {
	held, holder, err := os.Pipe()
	if err != nil {
		return err
	}
	defer held.Close()
	run := p.runWith
	if p.tracked {
		run = p.trackWith
	}
	status, err := run(holder)
	_ = holder.Close()
	if err != nil {
		return err
	}
	if p.cancel == 0 && status != p.line.status {
		return fmt.Errorf("the root was harmed: its status is %d", status)
	}
	// Another tree's root holds a copy too, until its exec.
	_ = held.SetReadDeadline(time.Now().Add(batchTime))
	if _, err := held.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return fmt.Errorf("survivors hold the tree's pipe: %w", err)
	}
	return nil
}

func (p briefPlan) runWith(holder *os.File) (status int, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	args := []string{"-c", p.line.script, p.sleep}
	options := proctree.Options{Drivers: []proctree.Driver{p.backend.Driver}, Settle: p.grace, Grace: p.grace}
	var start, wait func() error
	var tree func() *proctree.Cmd
	if p.dropIn {
		cmd := dropin.CommandContext(ctx, "/bin/sh", args...)
		cmd.Options, cmd.ExtraFiles, cmd.Stdout = options, []*os.File{holder}, io.Discard
		if !strings.HasSuffix(p.line.script, "&") { // nothing would be let go
			cmd.Options.Settle = 0
		}
		start, wait, tree = cmd.Start, cmd.Wait, cmd.Tree
	} else {
		cmd := proctree.CommandContext(ctx, "/bin/sh", args...)
		cmd.Options, cmd.ExtraFiles = options, []*os.File{holder}
		start, wait, tree = cmd.Start, cmd.Wait, func() *proctree.Cmd { return cmd }
	}
	if err := start(); err != nil {
		return 0, err
	}
	if p.cancel > 0 {
		defer time.AfterFunc(p.cancel, cancel).Stop()
	}
	_ = wait()
	return tree().Result().Exit.Code, checkEnd(tree())
}

// trackWith kills only the root, as another library would, and leaves the rest to the tree.
func (p briefPlan) trackWith(holder *os.File) (status int, err error) {
	cmd := exec.Command("/bin/sh", "-c", p.line.script, p.sleep)
	cmd.ExtraFiles = []*os.File{holder}
	tree, err := proctree.Track(cmd, proctree.Options{Grace: p.grace})
	if err != nil {
		return 0, err
	}
	defer tree.Close()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if p.cancel > 0 {
		defer time.AfterFunc(p.cancel, func() { _ = cmd.Process.Kill() }).Stop()
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), tree.Stop(context.Background())
}
