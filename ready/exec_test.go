package ready_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strconv"
	"testing"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/ready"
)

func TestTheDropInGetsReady(t *testing.T) {
	t.Parallel()
	server, port := stale(t)
	server.Close()
	var output bytes.Buffer
	cmd := exec.Command(fixture.Path(), fixture.Args(fixture.SpawnProgram(fixture.Path()), fixture.Print("up\n"), fixture.Hang())...)
	cmd.Env, cmd.Stdout = append(os.Environ(), serveVariable+"=127.0.0.1:"+port), &output
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	defer cancel()
	if err := ready.Start(ctx, cmd, "log:^up$", "tcp:"+port, server.URL, "cmd:exit 0", "any:file:."); err != nil {
		t.Fatal(err)
	}
	if found, err := ready.Port(ctx, cmd); strconv.Itoa(found) != port && !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Port = %d, %v; want %s", found, err, port)
	}
	if err := cmd.Process.Kill(); err != nil || cmd.Wait() == nil || output.String() != "up\n" {
		t.Errorf("Kill = %v, with the status %v and the output %q", err, cmd.ProcessState, &output)
	}
}

func TestTheDropInIsReapedIfItIsNotReady(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(fixture.Path(), fixture.Args(fixture.PrintErr("no database\n"), fixture.Exit(3))...)
	wantError(t, ready.Start(t.Context(), cmd, "log:up"), "exit status 3", "no database")
	if cmd.ProcessState == nil {
		t.Error("the command has not been waited for")
	}
}

func TestTheDropInsDaemonIsLetGo(t *testing.T) {
	t.Parallel()
	server, port := stale(t)
	server.Close()
	cmd := exec.Command(fixture.Path(), fixture.Args(fixture.SpawnProgram(fixture.Path()))...)
	cmd.Env = append(os.Environ(), serveVariable+"=127.0.0.1:"+port)
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	defer cancel()
	if err := ready.Start(ctx, cmd, "tcp:"+port); err != nil {
		t.Fatal(err)
	}
	members, err := cmd.Tree().Members()
	if err != nil {
		t.Fatal(err)
	}
	daemon := witness.Watch(members[len(members)-1].Pid)
	defer func() { _ = daemon.Kill() }()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	witness.Alive(t, daemon)
}
