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
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestRestartReloadAndInterrupt(t *testing.T) {
	config := filepath.Join(t.TempDir(), "servers.json")
	gosdk, mcpgo := mcptest.Build(t, "gosdk-server"), mcptest.Build(t, "mcpgo-server")
	configure := func(second string) {
		text := fmt.Sprintf(`{"mcpServers": {"a": {"command": %q}, %q: {"command": %q}, "missing": {"command": "no-such-server"}}}`, gosdk, second, mcpgo)
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	configure("b")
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
	await := func(name string, run int) witness.Process {
		ready := regexp.MustCompile(name + `: ready: pid=(\d+) tools=\["echo"\]`)
		for {
			if runs := ready.FindAllStringSubmatch(log.String(), -1); len(runs) >= run {
				pid, _ := strconv.Atoi(runs[run-1][1])
				return witness.Watch(pid)
			}
			if _, err := lines.ReadString('\n'); err != nil {
				t.Fatalf("%v after:\n%s", err, &log)
			}
		}
	}
	removed := await("b", 1)
	if err := await("a", 1).Kill(); err != nil {
		t.Fatal(err)
	}
	restarted := await("a", 2)
	witness.Alive(t, removed, restarted)

	configure("c")
	if err := host.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	added := await("c", 1)
	witness.Gone(t, removed)
	witness.Alive(t, restarted, added)

	if err := host.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, lines) // into log
	if err := host.Wait(); err != nil {
		t.Errorf("the host ended with %v", err)
	}
	witness.Gone(t, restarted, added)
	for _, want := range []string{"missing: failed", "signal: killed"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %q in the log:\n%s", want, &log)
		}
	}
}
