//go:build peers

package mcpcommands

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

func npxServer(b *testing.B, name string, args ...string) mcpstdio.Server {
	e := npx(b, append([]string{"@modelcontextprotocol/server-" + name}, args...)...)
	return mcpstdio.Server{Command: e.Command, Args: e.Args, Dir: e.Cwd, Env: ownHome(b)}
}

func goServer(b *testing.B) mcpstdio.Server {
	return mcpstdio.Server{Command: filepath.Join(bin, "gosdk-server"), Env: ownHome(b)}
}

// A peer is a session over go-sdk's own transport, which adds no process to the server's.
type peer struct {
	*mcp.ClientSession
	root witness.Process
}

// listed returns once it has the server's tools.
func listed(b *testing.B, s mcpstdio.Server) peer {
	cmd := exec.Command(s.Command, s.Args...)
	cmd.Dir, cmd.Env = s.Dir, []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// With roots, server-everything would outlast a short session's stdin, waiting for them.
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(b.Context(), &mcp.CommandTransport{Command: cmd, MaxLineLength: -1}, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { session.Close() })
	if list, err := session.ListTools(b.Context(), nil); err != nil || len(list.Tools) == 0 {
		b.Fatalf("got %v and %v", list, err)
	}
	return peer{session, witness.Watch(cmd.Process.Pid)}
}

// recorded returns s on demand, with a record.
func recorded(b *testing.B, s mcpstdio.Server) mcpstdio.Server {
	s = wrapped(s, "--on-demand")
	listed(b, s).Close()
	return s
}

func (p peer) call(b *testing.B, tool string, arguments map[string]string) string {
	result, err := p.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil || result.IsError {
		b.Fatalf("got %.200s and %v", jsonOf(result), err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// mebibytes returns a field of a file under /proc that counts in kB.
func mebibytes(b *testing.B, path, name string) float64 {
	text, err := os.ReadFile(path)
	words := strings.Fields(string(text))
	i := slices.Index(words, name+":")
	if i < 0 {
		b.Fatalf("no %s in %s: %v", name, path, err)
	}
	n, _ := strconv.ParseFloat(words[i+1], 64)
	return n / 1024
}

func memory(b *testing.B, p witness.Process, name string) float64 {
	return mebibytes(b, fmt.Sprintf("/proc/%d/smaps_rollup", p.Pid), name)
}

func family(b *testing.B, p witness.Process) []witness.Process {
	children, err := p.Children()
	if err != nil {
		b.Fatal(err)
	}
	all := []witness.Process{p}
	for _, child := range children {
		all = append(all, family(b, child)...)
	}
	return all
}

// BenchmarkSessions gives each of four sessions the same twenty npx servers, one at a
// time. It reports the PSS of all their processes before any call, and the median and
// the longest time from a start to the list of tools.
func BenchmarkSessions(b *testing.B) {
	const sessions, each = 4, 20
	for _, way := range []string{"unwrapped", "on-demand"} {
		b.Run(way, func(b *testing.B) {
			if free := mebibytes(b, "/proc/meminfo", "MemAvailable"); way == "unwrapped" && free < 10<<10 {
				b.Skipf("it needs 10 GiB to be safe, and %.0f MiB are available", free)
			}
			var servers []mcpstdio.Server
			for range each / 2 {
				servers = append(servers, npxServer(b, "everything"), npxServer(b, "filesystem", b.TempDir()))
			}
			if way == "on-demand" {
				for i, s := range servers {
					servers[i] = recorded(b, s)
				}
			}
			for b.Loop() {
				weighSessions(b, slices.Repeat(servers, sessions))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func weighSessions(b *testing.B, servers []mcpstdio.Server) {
	var peers []peer
	var times []time.Duration
	for _, s := range servers {
		began := time.Now()
		p := listed(b, s)
		defer p.Close()
		peers, times = append(peers, p), append(times, time.Since(began))
	}
	time.Sleep(30 * time.Second) // an idle Node gives back some of what its start took
	var pss, processes float64
	for _, p := range peers {
		for _, member := range family(b, p.root) {
			pss, processes = pss+memory(b, member, "Pss"), processes+1
		}
	}
	b.ReportMetric(pss, "PSS-MiB")
	b.ReportMetric(processes, "processes")
	b.ReportMetric(mcptest.Median(times)/1e6, "ms-to-tools")
	b.ReportMetric(float64(slices.Max(times))/1e6, "longest-ms")
}

// BenchmarkSmallCall reports the median time of a call to a running server, and the
// ratio of one on demand to one under plain mcp run.
func BenchmarkSmallCall(b *testing.B) {
	run := func(name string, s mcpstdio.Server) {
		b.Run(name, func(b *testing.B) {
			echo := func(s mcpstdio.Server) func() {
				p := listed(b, s)
				p.call(b, "echo", hello)
				return func() { p.call(b, "echo", hello) }
			}
			took := mcptest.Interleave(b, echo(s), echo(wrapped(s)), echo(recorded(b, s)))
			b.ReportMetric(took[0]/1e3, "unwrapped-µs")
			b.ReportMetric(took[1]/1e3, "plain-µs")
			b.ReportMetric(took[2]/1e3, "on-demand-µs")
			b.ReportMetric(took[2]/took[1], "ratio")
		})
	}
	run("npx", npxServer(b, "everything"))
	run("go", goServer(b))
}

// BenchmarkLargeAnswer reports the wrapper's resident memory before an answer of 20 MB,
// just after it, and a minute later.
func BenchmarkLargeAnswer(b *testing.B) {
	const size = 10_000_000 // the server sends a file's text twice
	file := map[string]string{"path": filepath.Join(b.TempDir(), "large")}
	if err := os.WriteFile(file["path"], []byte(strings.Repeat("x", size)), 0o600); err != nil {
		b.Fatal(err)
	}
	s := npxServer(b, "filesystem", filepath.Dir(file["path"]))
	for b.Loop() {
		peers := map[string]peer{"plain": listed(b, wrapped(s)), "on-demand": listed(b, recorded(b, s))}
		for name, p := range peers {
			p.call(b, "get_file_info", file)
			b.ReportMetric(memory(b, p.root, "Rss"), name+"-before-MiB")
			if got := p.call(b, "read_text_file", file); len(got) != size {
				b.Fatalf("got %d bytes", len(got))
			}
			b.ReportMetric(memory(b, p.root, "Rss"), name+"-after-MiB")
		}
		time.Sleep(time.Minute)
		for name, p := range peers {
			b.ReportMetric(memory(b, p.root, "Rss"), name+"-later-MiB")
			p.Close()
		}
	}
	b.ReportMetric(0, "ns/op")
}
