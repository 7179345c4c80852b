//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestRestartAndInterrupt(t *testing.T) {
	config := filepath.Join(t.TempDir(), "servers.json")
	text := fmt.Sprintf(`{"mcpServers": {"a": {"command": %q}, "b": {"command": %q}, "missing": {"command": "no-such-server"}}}`,
		mcptest.Build(t, "gosdk-server"), mcptest.Build(t, "mcpgo-server"))
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	program := mcptest.Build(t, "host")
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	defer cancel()
	host := exec.CommandContext(ctx, program, config)
	stderr, err := host.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}

	var log strings.Builder
	lines := bufio.NewReader(io.TeeReader(stderr, &log))
	ready := regexp.MustCompile(`ready:.* pid=(\d+) tools=\["echo"\]`)
	nextReady := func() witness.Process {
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				t.Fatalf("%v after:\n%s", err, &log)
			}
			if match := ready.FindStringSubmatch(line); match != nil {
				pid, _ := strconv.Atoi(match[1])
				return witness.Watch(pid)
			}
		}
	}
	victim, other := nextReady(), nextReady()
	if err := victim.Kill(); err != nil {
		t.Fatal(err)
	}
	restarted := nextReady()
	witness.Alive(t, other, restarted)

	if err := host.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, lines) // into log
	if err := host.Wait(); err != nil {
		t.Errorf("the host ended with %v", err)
	}
	witness.Gone(t, victim, other, restarted)
	for _, want := range []string{"gave up: server=missing", "signal: killed", "closed: server=a", "closed: server=b"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %q in the log:\n%s", want, &log)
		}
	}
}
