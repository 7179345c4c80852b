//go:build peers

package mcpstdio_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// npmShim has the form of the batch files that npm installs for a package's commands.
const npmShim = `@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0

IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\everything.mjs" %*
`

// stubbornServer runs npm's server-everything, outlasts the end of its stdin,
// and leaves a detached child. Both give up within a minute.
const stubbornServer = `import { spawn } from "node:child_process";
import { pathToFileURL } from "node:url";
setTimeout(() => process.exit(98), 55000);
spawn(process.execPath, ["-e", "setTimeout(() => {}, 55000)", import.meta.filename], { detached: true, stdio: "ignore" });
await import(pathToFileURL(process.env.SERVER));
`

// installNodeServer returns a directory with spaces that holds the command "everything".
func installNodeServer(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "Program Files", "node tools")
	err := errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "everything"), []byte("#!/bin/sh\n"), 0o700),
		os.WriteFile(filepath.Join(dir, "everything.ps1"), []byte("exit 1\r\n"), 0o700),
		os.WriteFile(filepath.Join(dir, "everything.cmd"), []byte(strings.ReplaceAll(npmShim, "\n", "\r\n")), 0o700),
		os.WriteFile(filepath.Join(dir, "everything.mjs"), []byte(stubbornServer), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// callNodeServer starts the server in dir by its bare name, and has it answer a call.
func callNodeServer(t *testing.T, dir string) *mcpstdio.Conn {
	node, nodeErr := exec.LookPath("node.exe")
	server, _ := filepath.Abs("../examples/peers/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	if _, err := os.Stat(server); err != nil || nodeErr != nil {
		t.Fatal("the test needs node.exe on PATH, and `npm ci` in examples/peers: ", errors.Join(nodeErr, err))
	}
	conn, err := mcpstdio.Start(t.Context(), mcpstdio.Server{
		Command:  "everything",
		Args:     []string{"stdio"},
		Env:      map[string]string{"Path": dir + ";" + filepath.Dir(node), "SERVER": server},
		Stderr:   io.Discard,
		ExitWait: -1,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })

	replies := bufio.NewScanner(conn)
	for _, step := range []struct{ send, want string }{
		{`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`, `"serverInfo"`},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}`, ""},
		{`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo","arguments":{"message":"from Windows"}}}`, "Echo: from Windows"},
	} {
		if _, err := fmt.Fprintln(conn, step.send); err != nil {
			t.Fatal(err)
		}
		for !strings.Contains(replies.Text(), step.want) {
			if !replies.Scan() {
				t.Fatalf("no reply with %s: %v", step.want, conn.Err())
			}
		}
	}
	return conn
}

// nodeServerTree finds cmd.exe, the server and its child by their command lines.
func nodeServerTree(t *testing.T, dir string) []witness.Process {
	tree, err := witness.Find(dir)
	t.Cleanup(func() {
		for _, p := range tree {
			_ = p.Kill()
		}
	})
	if err != nil || len(tree) != 3 {
		t.Fatalf("found %v, %v; want cmd.exe and two node.exe", tree, err)
	}
	return tree
}

func TestNodeServerEndsWithClose(t *testing.T) {
	dir := installNodeServer(t)
	conn := callNodeServer(t, dir)
	tree := nodeServerTree(t, dir)
	if err := conn.Close(); err != nil {
		t.Error(err)
	}
	witness.Gone(t, tree...)
}

func TestNodeServerEndsWithItsHost(t *testing.T) {
	const hostVariable, ready = "MCPSTDIO_TEST_NODE_HOST", "the server answered\n"
	if dir := os.Getenv(hostVariable); dir != "" {
		callNodeServer(t, dir)
		fmt.Print(ready)
		_, _ = io.Copy(io.Discard, os.Stdin) // until killed, or the test has gone
		return
	}

	dir := installNodeServer(t)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	self, _ := os.Executable()
	host := exec.CommandContext(ctx, self, "-test.run=^"+t.Name()+"$", "-test.timeout=55s")
	host.Env = append(os.Environ(), hostVariable+"="+dir)
	_, inErr := host.StdinPipe()
	out, outErr := host.StdoutPipe()
	if err := errors.Join(inErr, outErr, host.Start()); err != nil {
		t.Fatal(err)
	}
	said := bufio.NewReader(out)
	if line, _ := said.ReadString('\n'); line != ready {
		rest, _ := io.ReadAll(said)
		t.Fatalf("the host failed:\n%s%s", line, rest)
	}
	tree := nodeServerTree(t, dir)

	kill()
	_ = host.Wait() // it reports the kill
	witness.AwaitGone(t, tree...)
}
