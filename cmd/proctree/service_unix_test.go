//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// loggingDocker puts a client into PATH that logs each call as "DIRECTORY
// DOCKER_HOST ARGUMENTS". It returns the log's path, and the folder for temporary files.
func loggingDocker(t *testing.T) (log, temp string) {
	dir, temp := t.TempDir(), t.TempDir()
	const script = `#!/bin/sh
echo "${PWD##*/} $DOCKER_HOST $(printf '<%s>' "$@")" >>"$BIN/log"
case " $* " in
*" run "*) echo up; exec sleep 40 ;;
*" ps "*) echo abcdef123456 Up ;;
esac`
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("BIN", dir)
	t.Setenv("DOCKER_HOST", "outer")
	t.Setenv("TMPDIR", temp)
	return filepath.Join(dir, "log"), temp
}

func TestServiceContainerBehindShellSyntax(t *testing.T) {
	for line, want := range map[string]string{
		`docker run -e "A=$DOCKER_HOST b" 'image'`: `^proctree outer <run><--label><L><-e><A=outer b><image>
proctree outer <ps>.*<label=L>.*
proctree outer <stop><-t><3><abcdef123456>
$`,
		`cd /dev && DOCKER_HOST="it's" exec "$BIN/docker" -c "a b" run --rm "$(echo once >>"$BIN/log")" 2>&1`: `^once
dev it's <-c><a b><run><--label><L><--rm><>
dev it's <-c><a b><ps>.*<label=L>.*
dev it's <-c><a b><stop>.*
dev it's <-c><a b><rm>.*
$`,
		`unset DOCKER_HOST; docker run image | cat`: `^proctree  <run><--label><L><image>\n.*\nproctree  <stop>.*\n$`,
		`docker run "-d" image`:                     `^proctree outer <run><-d><image>\n$`,
	} {
		t.Run("", func(t *testing.T) {
			log, temp := loggingDocker(t)
			cmdtest.Run(t, "run", "--grace", "3", "--with", line, "--ready", "log:up", "true").Expect(t, 0, `^\[docker.*\] up\n`)
			got, _ := os.ReadFile(log)
			if label := regexp.MustCompile(`proctree\.tree=\w+`).Find(got); label != nil {
				got = regexp.MustCompile(string(label)).ReplaceAll(got, []byte("L"))
			}
			if left, _ := os.ReadDir(temp); !regexp.MustCompile(want).Match(got) || len(left) > 0 {
				t.Errorf("%s left %v, after the calls:\n%s", line, left, got)
			}
		})
	}
}

func TestContainerGetsItsStopTimeout(t *testing.T) {
	const client = "docker run --stop-timeout 30 image"
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"run", "--with", client, "--ready", "log:up", "true"}, "30"},
		{[]string{"run", "--with", `docker run --stop-timeout="30" "$BIN"`, "--ready", "log:up", "true"}, "30"},
		{[]string{"run", "--grace", "3", "--with", client + " | cat", "--ready", "log:up", "true"}, "3"},
		{strings.Fields("mcp run --exit-wait 0 -- " + client), "30"},
		{strings.Fields("mcp run --exit-wait 0 --grace 10 -- " + client), "10"},
	} {
		t.Run("", func(t *testing.T) {
			log, _ := loggingDocker(t)
			cmdtest.Run(t, c.args...)
			if got, _ := os.ReadFile(log); !strings.Contains(string(got), "<stop><-t><"+c.want+">") {
				t.Errorf("%q made the calls:\n%s", c.args, got)
			}
		})
	}
}

func TestServiceContainerEndsWithAKilledRun(t *testing.T) {
	board := fixture.NewBoard(t)
	docker := fakeDocker(t, board, board.Mark("stop"))
	cmd := cmdtest.Command(t, append([]string{"run", "--with", "DOCKER_HOST=here '" + docker + "' run image"}, fixture.Argv(board.Mark("command"), fixture.Hang())...)...)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "command")
	client := board.Await(t, "client")
	cmdtest.Signal(t, cmd, syscall.SIGKILL)
	witness.AwaitGone(t, client, board.Await(t, "stop"))
	wait()
}
