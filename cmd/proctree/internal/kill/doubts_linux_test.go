package kill_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// A scene is a port, and the processes that hold it. The test makes the socket, and
// lets go of it once they have started.
type scene struct {
	*testing.T
	board  fixture.Board
	socket *os.File
	port   string
}

// newScene is not for parallel tests: another's fork would hold the socket for a moment.
func newScene(t *testing.T) *scene {
	s := &scene{T: t, board: fixture.NewBoard(t)}
	s.socket, s.port = s.listen()
	return s
}

func (s *scene) listen() (*os.File, string) {
	port := ownPort(s.T)
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	must(s.T, err)
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	must(s.T, err)
	s.Cleanup(func() { _ = socket.Close() })
	return socket, port
}

// holder returns a command that holds the port, and runs steps.
func (s *scene) holder(steps ...fixture.Step) *exec.Cmd {
	cmd := fixture.Command(fixture.Do(steps...), s.board.Mark("ready"), fixture.Hang())
	cmd.ExtraFiles = []*os.File{s.socket}
	return cmd
}

// named is a holder whose program is a copy at that path.
func (s *scene) named(path string) *exec.Cmd {
	cmd := s.holder()
	cmd.Path = filepath.Join(s.TempDir(), path)
	cmd.Args[0] = cmd.Path
	program, err := os.ReadFile(fixture.Path())
	must(s.T, err)
	must(s.T, os.MkdirAll(filepath.Dir(cmd.Path), 0o700))
	must(s.T, os.WriteFile(cmd.Path, program, 0o700))
	return cmd
}

func (s *scene) withSecondPort(cmd *exec.Cmd) *exec.Cmd {
	socket, _ := s.listen()
	cmd.ExtraFiles = append(cmd.ExtraFiles, socket)
	return cmd
}

// onTerminal gives cmd a terminal, and returns its master side.
func (s *scene) onTerminal(cmd *exec.Cmd) *os.File {
	master, terminal, err := pty.Open()
	testenv.Need(s.T, testenv.Pty, err)
	s.Cleanup(func() { _, _ = master.Close(), terminal.Close() })
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return master
}

// editor returns a holder with the master side of a terminal that an outsider is on.
func (s *scene) editor() (cmd *exec.Cmd, master *os.File) {
	outsider := fixture.Command(fixture.Hang())
	master = s.onTerminal(outsider)
	must(s.T, outsider.Start())
	s.Cleanup(func() { _, _ = outsider.Process.Kill(), outsider.Wait() })
	cmd = s.holder()
	cmd.ExtraFiles = append(cmd.ExtraFiles, master)
	return cmd, master
}

func (s *scene) start(holders ...*exec.Cmd) {
	for _, cmd := range holders {
		must(s.T, cmd.Start())
		go cmd.Wait() //nolint:errcheck // it is killed
	}
	witness.Eventually(s, "the holders", func() bool { return len(s.board.Marks("ready")) == len(holders) })
	must(s.T, s.socket.Close())
}

// inTerminal is a role. It runs a program on a terminal of that program's own.
func inTerminal(argv []string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	if master, err := pty.Start(cmd); err == nil {
		_, _ = cmd.Wait(), master.Close()
	}
}

func init() { cmdtest.Roles["in-terminal"] = inTerminal }

func TestAPortHeldByMoreThanAServer(t *testing.T) {
	for name, test := range map[string]struct {
		reason string
		start  func(*scene)
	}{
		"ssh":              {"ssh sessions", func(s *scene) { s.start(s.named("ssh")) }},
		"a browser":        {"is a browser", func(s *scene) { s.start(s.named("firefox")) }},
		"pm2":              {"all of its applications", func(s *scene) { s.start(s.named("PM2 v7.0.4: God Daemon")) }},
		"a long name":      {"containers", func(s *scene) { s.start(s.named("com.docker.backend")) }},
		"a remote editor":  {"remote server", func(s *scene) { s.start(s.named(".vscode-server/bin/node")) }},
		"several forwards": {"other ports", func(s *scene) { s.start(s.withSecondPort(s.named("kubectl"))) }},
		"two programs":     {"unrelated", func(s *scene) { s.start(s.holder(fixture.Note("a.js")), s.holder(fixture.Note("b.js"))) }},
		"a member on a terminal": {"has a terminal", func(s *scene) {
			member := fixture.Argv(s.board.Mark("member"), fixture.Hang())
			s.start(s.holder(fixture.SpawnProgram(append([]string{fixture.Path(), "in-terminal"}, member...)...), s.board.After("member")))
		}},
		"an outsider on its terminal": {"has a terminal", func(s *scene) {
			cmd, master := s.editor()
			s.start(cmd)
			must(s.T, master.Close())
		}},
		"a shell on pipes": {"is a shell", func(s *scene) {
			cmd := s.holder(fixture.SpawnProgram("/bin/sh"))
			_, err := cmd.StdinPipe()
			must(s.T, err)
			s.start(cmd)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			test.start(s)
			got := cmdtest.Run(t, "kill", "--port", s.port)
			got.Expect(t, cmdline.ExitFailure, "(?s)"+test.reason+".*give --yes or a pid")
			wantListed(t, got.Stdout, "would end", s.board.Processes()...)
			cmdtest.Run(t, "kill", "--dry-run", "--port", s.port).Expect(t, 0, test.reason)
			witness.Alive(t, s.board.Processes()...)
			cmdtest.Run(t, "kill", "--yes", "--port", s.port).Expect(t, 0, "^$")
			s.board.Gone(t)
		})
	}
}

func TestAPortHeldByAServer(t *testing.T) {
	for name, start := range map[string]func(*scene){
		"with a debugger's port": func(s *scene) { s.start(s.withSecondPort(s.holder())) },
		"in a folder named code": func(s *scene) { s.start(s.named("code/server")) },
		"one forward":            func(s *scene) { s.start(s.named("kubectl")) },
		"numbered workers":       func(s *scene) { s.start(s.holder(fixture.Note("worker 9")), s.holder(fixture.Note("worker 10"))) },
		"in a terminal, with a shell's command and a daemon": func(s *scene) {
			cmd := s.holder(fixture.SpawnProgram("/bin/sh", "-c", "sleep 50; :"), fixture.Spawn(fixture.NewSession, fixture.Hang()))
			s.onTerminal(cmd)
			s.start(cmd)
		},
		"with a master that was leaked to it": func(s *scene) {
			cmd, _ := s.editor()
			s.start(cmd)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			start(s)
			cmdtest.Run(t, "kill", "--port", s.port).Expect(t, 0, "^$")
			s.board.Gone(t)
		})
	}
}

func TestASparedHolder(t *testing.T) {
	s := newScene(t)
	kept := s.named("kept")
	s.start(s.holder(fixture.SpawnProgram(append([]string{kept.Path}, fixture.Args(s.board.Mark("kept"), fixture.Hang())...)...), s.board.After("kept")))
	cmdtest.Run(t, "kill", "--keep", "kept", "--port", s.port).Expect(t, cmdline.ExitFailure, `held by \d+ \(kept\), which is spared`)
	witness.Gone(t, s.board.Await(t, "ready"))
	witness.Alive(t, s.board.Await(t, "kept"))
}

func TestTheQuestion(t *testing.T) {
	s := newScene(t)
	s.start(s.named("ssh"))
	cmdtest.Answer(t, cmdtest.Command(t, "kill", "--port", s.port), "").Expect(t, cmdline.ExitFailure, "")
	witness.Alive(t, s.board.Processes()...)
	cmdtest.Answer(t, cmdtest.Command(t, "kill", "--port", s.port), "y").Expect(t, 0, "")
	s.board.Gone(t)
}

func TestAPidNeedsNoAnswer(t *testing.T) {
	s := newScene(t)
	s.start(s.named("ssh"))
	cmdtest.Run(t, "kill", strconv.Itoa(s.board.Await(t, "ready").Pid)).Expect(t, 0, "^$")
	s.board.Gone(t)
}
