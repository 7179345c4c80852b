package mcpcheck

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// unwrap takes the place of any "proctree mcp run" in front of the server, which
// would hide its stray output and its leftovers. It returns a cause if the wrapper
// would not start the server.
func (t *trial) unwrap() (cause, fix string) {
	for {
		words := append([]string{t.server.Command}, t.server.Args...)
		if _, wrapped := mcpfile.Wrapped(words); !wrapped {
			return "", ""
		}
		_, err := lookPath(t.server, environment(t.server))
		if _, dead := errors.AsType[*exec.Error](err); dead {
			return "its wrapper has moved or cannot be run: " + t.cleaner.Line(t.server.Command), "run proctree mcp wrap again"
		}
		run, err := cmdline.Parse(cmdline.Group("mcp", "", mcprun.Command()), words)
		if err == nil {
			err = mcprun.Validate(run)
		}
		if err != nil {
			return "its wrapper refuses its arguments: " + abridge(t.cleaner.Line(err.Error())), `correct them; see "proctree mcp run --help"`
		}
		t.server, t.wrapped = behind(run, t.server), true
	}
}

// behind returns the server that run would start. What our own flags set in s wins.
// It is never on demand, since a record would answer for it.
func behind(run *cli.Command, s mcpstdio.Server) mcpstdio.Server {
	s.Command, s.Args = run.Args().First(), run.Args().Tail()
	s.Command = findAsWrapper(s)
	s.ExitWait = cmp.Or(s.ExitWait, run.Value("exit-wait").(time.Duration))
	s.Grace = cmp.Or(s.Grace, run.Value("grace").(time.Duration))
	s.MaxMessage = run.Value("max-message").(int)
	s.Drivers = run.Value("backend").([]proctree.Driver)
	s.Keep = slices.Concat(s.Keep, run.Value("keep").([]string))
	s.KeepNothing = s.KeepNothing || run.Bool("keep-nothing")
	s.KeepContainer = s.KeepContainer || run.Bool("keep-container")
	return s
}

// findAsWrapper is [cmdline.FindProgram] in the server's directory and with its PATH.
func findAsWrapper(s mcpstdio.Server) string {
	env := environment(s)
	if _, err := lookPath(s, env); !errors.Is(err, exec.ErrDot) {
		return s.Command
	}
	list, _ := environ.Get(env, "PATH")
	dirs := filepath.SplitList(list)
	for i, dir := range dirs {
		if !filepath.IsAbs(dir) {
			dirs[i], _ = filepath.Abs(filepath.Join(s.Dir, dir))
		}
	}
	path, _ := lookPath(s, environ.Set(env, "PATH", strings.Join(dirs, string(filepath.ListSeparator))))
	return cmp.Or(path, s.Command)
}

// environment is near enough to the server's for finding a program.
func environment(s mcpstdio.Server) []string {
	env := os.Environ()
	for name, value := range s.Env {
		env = append(env, name+"="+value)
	}
	return env
}

func lookPath(s mcpstdio.Server, env []string) (string, error) {
	return (&proctree.Cmd{Path: s.Command, Dir: s.Dir, Env: env}).LookPath()
}
