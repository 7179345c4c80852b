//go:build unix

package run

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// program installs a script that stays as the parent of what follows its "--".
func (s *scene) program(name string) {
	writeScript(s.T, filepath.Join(s.home, name), "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift\n\"$@\"\nexit\n")
}

// endings are the ways in which a run ends, once the script has come to its "end".
var endings = map[string]struct {
	last   string
	signal syscall.Signal // for proctree
	flags  []string
}{
	"exit":       {last: "exit", flags: []string{"--settle", "0"}},
	"stop":       {last: "exec sleep 50", signal: syscall.SIGTERM},
	"interrupt":  {last: "exec sleep 50", signal: syscall.SIGHUP},
	"kill":       {last: "exec sleep 50", signal: syscall.SIGTERM, flags: []string{"--grace", "0"}},
	"host death": {last: "exec sleep 50", signal: syscall.SIGKILL},
}

func (s *scene) playToEnd(ending, script string, flags ...string) cmdtest.Outcome {
	how := endings[ending]
	s.start(script+"\n"+fixtureLine(s.Mark("end"))+"\n"+how.last, append(flags, how.flags...)...)
	s.Await(s.T, "end")
	if how.signal == 0 {
		return s.wait()
	}
	return s.interrupt(how.signal)
}

func TestUsersProgramsAreSpared(t *testing.T) {
	t.Parallel()
	for ending := range endings {
		var all sync.WaitGroup
		onEachBackendAtOnce(t, ending, &all, func(s *scene) {
			s.program("firefox")
			s.program("builder")
			got := s.playToEnd(ending, strings.Join([]string{
				"firefox https://login.example -- " + s.stay("tab"), // in the root's group
				"builder -- " + s.stay("build"),
				"firefox --headless -- " + s.stay("headless"),
				"firefox -profile p -- " + s.stay("profile"),
				s.stay("plain"),
				s.after("tab", "build", "headless", "profile", "plain"),
			}, " &\n"), "--keep", "builder")

			witness.Gone(s, s.Await(s, "headless"), s.Await(s, "profile"), s.Await(s, "plain"))
			for _, mark := range []string{"tab", "build"} {
				witness.Alive(s, s.Await(s, mark))
				if dir := witness.Cgroup(s.Await(s, mark).Pid); dir != witness.Cgroup(syscall.Getpid()) {
					s.Errorf("%s was left in the cgroup %s", mark, dir)
				}
			}
			if ending == "host death" {
				return
			}
			r := loadReport(s.T, filepath.Join(s.home, "report.json"))
			if len(r.Spared) != 2 || strings.Count(got.Stderr, "login.example") != 1 || !strings.Contains(got.Stderr, "spared 2 programs") {
				s.Errorf("spared %+v, and said:\n%s", r.Spared, got.Stderr)
			}
		})
		all.Wait()
	}
}

func TestSparedProgramIsNoLeak(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	onEachBackendAtOnce(t, "default", &all, func(s *scene) {
		s.program("chromium")
		s.start("chromium -- "+s.stay("tab")+" & "+s.after("tab"), "--fail-on-leak", "--settle", "1h")
		s.wait().Expect(s.T, 0, `^proctree: spared 1 program of yours\n  \d+ .*chromium.*\n$`)
		witness.Alive(s, s.Await(s, "tab"))
	})
	onEachBackendAtOnce(t, "keep nothing", &all, func(s *scene) {
		s.program("chromium")
		s.start("chromium -- "+s.stay("tab")+" & "+s.after("tab"), "--fail-on-leak", "--settle", "0", "--keep-nothing")
		s.wait().Expect(s.T, 123, `stopped 2 leftover`)
		witness.Gone(s, s.Await(s, "tab"))
	})
}

func TestRootIsNeverSpared(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		onEachBackendAtOnce(t, sig.String(), &all, func(s *scene) {
			s.program("firefox")
			s.start("exec firefox -- " + s.stay("tab"))
			tab := s.Await(s, "tab")
			s.interrupt(sig)
			witness.Gone(s, tab)
		})
	}
}

func TestUsersTmuxSessionLives(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "tmux")
	var all sync.WaitGroup
	defer all.Wait()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		onEachBackendAtOnce(t, sig.String(), &all, func(s *scene) {
			writeScript(s.T, filepath.Join(s.home, "shared"), "#!/bin/sh\n"+s.stay("shared"))
			writeScript(s.T, filepath.Join(s.home, "private"), "#!/bin/sh\ntrap '' HUP\n"+s.stay("private"))
			writeScript(s.T, filepath.Join(s.home, "user"), "#!/bin/sh\n"+
				fixtureLine(fixture.Daemon(fixture.NoStdio, s.Mark("daemon"), fixture.Hang()), s.Mark("session"), fixture.Hang()))
			s.start("tmux new -d ./shared; tmux -2L own new -d ./private; exec sleep 50")
			shared, private := s.Await(s, "shared"), s.Await(s, "private")

			user := exec.Command("tmux", "new", "-d", "./user")
			user.Dir, user.Env = s.home, s.cmd.Env
			if out, err := user.CombinedOutput(); err != nil {
				s.Fatalf("%v: %s", err, out)
			}
			session, daemon := s.Await(s, "session"), s.Await(s, "daemon")
			s.interrupt(sig)
			witness.Gone(s, private)
			witness.Alive(s, shared, session, daemon)
		})
	}
}
