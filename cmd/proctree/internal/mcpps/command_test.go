package mcpps

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestMain(m *testing.M) {
	// A host starts its arguments as a server, and then only holds the pipes.
	cmdtest.Roles["host"] = func(argv []string) {
		server := exec.Command(argv[0], argv[1:]...)
		_, _ = server.StdinPipe()
		_, _ = server.StdoutPipe()
		_ = server.Run()
	}
	cmdtest.Roles["serve"] = serve
	os.Args = mcpfile.Rewrapped(os.Args, os.Getenv(mcpfile.WrapperVariable))
	cmdtest.Main(m, PsCommand(), CleanCommand(), RestartCommand(), &cli.Command{Name: "mcp", Commands: []*cli.Command{mcprun.Command()}})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A scene is a server with a child, and a file that names it. Its command line is
// like no other process's, so the commands can reach only the test's own.
type scene struct {
	*testing.T
	board  fixture.Board
	secret string
	argv   []string
	config string
	copies int
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		t.Skip("this system does not say who holds a pipe, so nothing is proved an orphan")
	}
	s := &scene{T: t, board: fixture.NewBoard(t), secret: rand.Text(), config: filepath.Join(t.TempDir(), "mcp.json")}
	s.argv = fixture.Argv(fixture.Note(s.secret), fixture.Spawn(0, s.board.Mark("child"), fixture.Hang()), s.board.Mark("server"), fixture.Hang())
	s.configure(s.argv...)
	return s
}

// A configEntry is a server in a file.
type configEntry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
}

func (s *scene) configureAll(entries map[string]configEntry) {
	text, err := json.Marshal(map[string]any{"mcpServers": entries})
	must(s.T, err)
	must(s.T, os.WriteFile(s.config, text, 0o600))
}

// configure makes argv the server's command.
func (s *scene) configure(argv ...string) {
	s.configureAll(map[string]configEntry{"notes": {Command: argv[0], Args: argv[1:], Env: map[string]string{"KEY": "${ONLY_THE_HOST_HAS_THIS}"}}})
	s.argv = argv
}

// start runs cmd, and returns the server and the child that come of it.
func (s *scene) start(cmd *exec.Cmd) (processes []witness.Process) {
	known := map[int]bool{}
	for _, p := range s.board.Processes() {
		known[p.Pid] = true
	}
	must(s.T, cmd.Start())
	s.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	s.copies++
	for _, mark := range []string{"server", "child"} {
		witness.Eventually(s, "the "+mark, func() bool { return len(s.board.Marks(mark)) == s.copies })
		for _, p := range s.board.Marks(mark) {
			if !known[p.Pid] {
				processes = append(processes, p)
			}
		}
	}
	return processes
}

func (s *scene) server() *exec.Cmd { return exec.Command(s.argv[0], s.argv[1:]...) }

func (s *scene) host() *exec.Cmd {
	return exec.Command(fixture.Path(), append([]string{"host"}, s.argv...)...)
}

func (s *scene) kill(host *exec.Cmd) {
	must(s.T, host.Process.Kill())
	_ = host.Wait() // it was killed
}

func (s *scene) run(args ...string) cmdtest.Outcome {
	cmd := cmdtest.Command(s.T, append(args, "--config", s.config)...)
	if args[0] == "restart" { // which may drop the user's records
		cmd.Env = cmdtest.EnvAt(s.TempDir())
	}
	o := cmdtest.Start(s.T, cmd)()
	if strings.Contains(o.Stdout+o.Stderr, s.secret) {
		s.Errorf("an argument is shown: %+v", o)
	}
	return o
}

func (s *scene) wantStates(want map[int]state) {
	s.Helper()
	o := s.run("ps", "--json")
	var got struct{ Servers []server }
	must(s.T, json.Unmarshal([]byte(o.Stdout), &got))
	if len(got.Servers) != 1 || len(got.Servers[0].Copies) != len(want) {
		s.Fatalf("want %v, got %+v", want, o)
	}
	for _, c := range got.Servers[0].Copies {
		if c.State != want[c.Pid] || len(c.Processes) < 2 || c.Memory == 0 || c.Started.IsZero() {
			s.Errorf("want %v, got %+v", want, c)
		}
	}
}

func TestOnlyOrphansAreEnded(t *testing.T) {
	s := newScene(t)
	used, byHand := s.start(s.host()), s.start(s.server())

	// The launcher exits, and the host behind it still has the pipes.
	launcher := fixture.Command(fixture.SpawnProgram(s.argv...))
	var theirs [2]*os.File
	for i := range theirs {
		r, w, err := os.Pipe()
		must(t, err)
		defer r.Close()
		defer w.Close()
		theirs[i] = []*os.File{r, w}[i]
	}
	launcher.Stdin, launcher.Stdout = theirs[0], theirs[1]
	launched := s.start(launcher)
	must(t, launcher.Wait())

	// The host has closed stdin, and still waits for a reply.
	waiting := s.server()
	stdin, err := waiting.StdinPipe()
	must(t, err)
	waiting.Stdout = theirs[1]
	awaited := s.start(waiting)
	must(t, stdin.Close())

	host := s.host()
	orphaned := s.start(host)
	s.kill(host)

	s.wantStates(map[int]state{used[0].Pid: inUse, byHand[0].Pid: suspect, launched[0].Pid: inUse, awaited[0].Pid: inUse, orphaned[0].Pid: orphan})
	if o := s.run("ps"); !strings.Contains(o.Stdout, "notes: not protected\n") || !strings.Contains(o.Stdout, "would end 1 orphan") {
		t.Errorf("ps said %+v", o)
	}
	s.run("clean").Expect(t, cmdline.ExitFailure, "give --yes")
	witness.Alive(t, orphaned...)

	s.run("clean", "--yes").Expect(t, 0, "^$")
	witness.Gone(t, orphaned...)
	for _, spared := range [][]witness.Process{used, byHand, launched, awaited} {
		witness.Alive(t, spared...)
	}
}

func TestAWrappedServerIsProtected(t *testing.T) {
	s := newScene(t)
	s.configure(append([]string{"proctree", "mcp", "run", "--"}, s.argv...)...)
	if o := s.run("ps"); !strings.Contains(o.Stdout, "notes: protected") {
		t.Errorf("ps said %+v", o)
	}
}

// Most hosts are written for node, whose children get sockets and not pipes.
func TestNodeHost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("node's children get ordinary pipes here, and end with it")
	}
	s := newScene(t)
	const script = `const [, command, ...args] = process.argv; require("child_process").spawn(command, args)`
	host := exec.Command(testenv.NeedProgram(t, "node"), append([]string{"-e", script, "--"}, s.argv...)...)
	processes := s.start(host)
	s.wantStates(map[int]state{processes[0].Pid: inUse})
	s.kill(host)
	s.wantStates(map[int]state{processes[0].Pid: orphan})
}
