package run

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/container"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree"
)

// start finds and starts the command as a shell would.
func (s *session) start(argv []string, options proctree.Options) (*proctree.Cmd, error) {
	path := cmdline.FindProgram(argv[0])
	cmd, err := s.startProgram(path, argv, options)
	if !errors.Is(err, syscall.ENOEXEC) {
		return cmd, err
	}
	script, lookErr := proctree.Command(path).LookPath()
	if lookErr != nil || !isText(script) {
		return nil, err
	}
	const shell = "/bin/sh" // a script with no #! line is for it
	return s.startProgram(shell, slices.Concat([]string{shell, script}, argv[1:]), options)
}

func (s *session) startProgram(path string, argv []string, options proctree.Options) (*proctree.Cmd, error) {
	cmd := proctree.Command(path)
	cmd.Args, cmd.Options = argv, options
	cmd.Foreground = s.sharesTerminal()
	engine.Of(cmd).Sole = &backend.Sole{Idle: s.keys.Pid()} // the services have started
	if !s.keepContainer {
		container.Tie(cmd)
	}
	return cmd, s.connectAndStart(cmd)
}

func (s *session) sharesTerminal() bool { return s.terminal != nil && !s.pty }

func (s *session) connectAndStart(cmd *proctree.Cmd) (err error) {
	if s.pty {
		s.screen, err = supervise.StartScreen(cmd, s.terminal)
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if cmd.IdleTimeout > 0 {
		s.lines.ToTerminals(cmd, s.terminal)
	}
	return cmd.Start()
}

// isText reports whether a shell would take the file for a script, and not for
// another system's program: its first line has no NUL.
func isText(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	line, _ := bufio.NewReader(f).ReadSlice('\n') // the line's beginning is enough
	return !bytes.Contains(line, []byte{0})
}
