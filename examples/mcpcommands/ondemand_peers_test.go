//go:build peers

package mcpcommands

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

func init() { sdks = append(sdks, typeScript(true)) }

// typeScript is the official client. Unless capable, it has no elicitation, sampling or roots.
func typeScript(capable bool) sdk {
	return sdk{name: "typescript", connect: func(t *trial, s mcpstdio.Server) client {
		server, err := json.Marshal(map[string]any{"command": s.Command, "args": s.Args, "env": s.Env})
		t.must(err)
		cmd := exec.CommandContext(t.ctx, "node", absolute(t, "testdata/driven.mjs"), string(server), strconv.FormatBool(capable))
		cmd.Dir, cmd.Stderr = npx(t).Cwd, s.Stderr
		stdin, stdinErr := cmd.StdinPipe()
		stdout, stdoutErr := cmd.StdoutPipe()
		t.must(errors.Join(stdinErr, stdoutErr, cmd.Start()))
		t.Cleanup(func() { _ = cmd.Wait() })
		output := json.NewDecoder(stdout)
		do := func(action, argument string) (string, error) {
			fmt.Fprintln(stdin, action, argument)
			for {
				var line struct {
					Heard, Error string
					Result       json.RawMessage
				}
				switch err := output.Decode(&line); {
				case err != nil:
					return "", err
				case line.Error != "":
					return "", errors.New(line.Error)
				case line.Heard == "":
					return string(line.Result), nil
				}
				t.hear(line.Heard)
			}
		}
		return client{
			describe:  func() (string, error) { return do("describe", "") },
			call:      func(tool string) (string, error) { return do("call", tool) },
			subscribe: func() error { _, err := do("subscribe", mcptest.NoteURI); return err },
			close:     func() error { return errors.Join(stdin.Close(), cmd.Wait()) },
		}
	}}
}

// Its tools depend on the client's capabilities, and it says at every start that they have changed.
func TestOnDemandServerEverything(t *testing.T) {
	t.Parallel()
	trial := newTrial(t, typeScript(false), "", absolute(t, "../peers/node_modules/.bin/mcp-server-everything"))
	for _, capable := range []bool{false, true} {
		trial.sdk = typeScript(capable)
		// A server that has yet to ask for the roots would outlast its stdin, waiting for them.
		tool, result := "echo", "Echo: hello"
		if capable {
			tool, result = "get-roots-list", rootURI
		}
		var want string
		trial.session(trial.plain, func(c client) {
			want = trial.describe(c)
			trial.wantResult(c, tool, result)
		})
		if strings.Contains(want, `"get-roots-list"`) != capable {
			t.Fatalf("the tools do not depend on the capabilities: %s", want)
		}
		starts := len(trial.board.Marks("start"))
		for range 2 { // the first makes the record
			trial.session(trial.onDemand, func(c client) {
				trial.wantDescription(c, want)
				trial.wantMarks("start", starts+1)
				trial.wantResult(c, tool, result)
				trial.wantDescription(c, want)
			})
		}
		trial.wantMarks("start", starts+2)
		if len(trial.heard) > 0 {
			t.Errorf("with a record, the client heard %q", <-trial.heard)
		}
	}
}

// The processes that npx starts do not count as gained. The client tries the new protocol first.
func TestOnDemandStopsAnIdleNpxServer(t *testing.T) {
	t.Parallel()
	server := npx(t, "@modelcontextprotocol/server-everything")
	trial := newTrial(t, sdks[0], server.Cwd, append([]string{server.Command}, server.Args...)...)
	trial.session(wrapped(trial.plain, "--on-demand", "--idle", "1s"), func(c client) {
		trial.wantResult(c, "echo", "Echo: hello")
		witness.AwaitGone(t, trial.board.Processes()...)
		trial.wantResult(c, "get-roots-list", rootURI)
	})
}
