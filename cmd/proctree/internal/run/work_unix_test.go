//go:build unix

package run

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// slowFilter takes three times the settle for thirty lines.
const slowFilter = `while read line; do sleep 0.1; echo $line; done`

func needPipes(t *testing.T) {
	if proctable.OS != "linux" && proctable.OS != "darwin" {
		t.Skip("this system does not tell of a process's pipes")
	}
}

func TestFilterIsWaitedFor(t *testing.T) {
	t.Parallel()
	needPipes(t)
	var all sync.WaitGroup
	defer all.Wait()
	scripts := map[string]string{
		"line by line":         `exec > >(` + slowFilter + `); seq 30`,
		"script on stdin":      "bash <<'END'\nexec > >(" + slowFilter + "); seq 30\nEND",
		"late":                 `exec > >(sleep 7; cat); seq 30`,
		"after all is read":    `seq 30 > >(all=$(cat); sleep 3; echo "$all")`,
		"second in a chain":    `seq 30 > >(sort -n | ` + slowFilter + `)`,
		"awaiting an idle one": `exec > >(sort -n); sleep 50 & seq 30`,
		"beside an idle one":   `exec > >(` + slowFilter + `); sleep 50 & seq 30`,
	}
	if proctable.OS == "linux" {
		scripts["named pipe"] = `mkfifo p; (` + slowFilter + `) <p & exec >p; seq 30`
		scripts["a job"] = `(until [ $SECONDS -ge 4 ]; do :; done; seq 30) 3>archive &`
		scripts["on a socket"] = `perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_STREAM, 0); syswrite A, join("", map "$_\n", 1..30);
			exit if fork; close A; open STDIN, "<&B"; exec @ARGV' bash -c '` + slowFilter + `'`
	}
	for name, script := range scripts {
		onEachBackendAtOnce(t, name, &all, func(s *scene) {
			if strings.HasPrefix(script, "perl") {
				testenv.NeedProgram(s, "perl")
			}
			s.start(script)
			if got := s.wait(); got.Status != 0 || len(strings.Fields(got.Stdout)) != 30 {
				s.Errorf("got %+v, want thirty lines", got)
			}
		})
	}
	for name, flags := range map[string][]string{"host death": nil, "host death, unseen": {"--settle", "1h"}} {
		onEachBackendAtOnce(t, name, &all, func(s *scene) {
			filter := fixtureLine(fixture.Sleep(2*time.Second), s.Mark("late"), fixture.Sleep(2*time.Second), fixture.Cat())
			s.start(`exec > >(`+filter+`); echo result`, append(flags, "--grace", "40s")...)
			s.Await(s, "late")
			if s.interrupt(syscall.SIGKILL); s.read("stdout") != "result\n" {
				s.Errorf("the output is %q", s.read("stdout"))
			}
		})
	}
}

// An idle leftover that is taken for a filter fails the run, after longer than a test waits.
func TestIdleLeftoverIsNoFilter(t *testing.T) {
	t.Parallel()
	needPipes(t)
	var all sync.WaitGroup
	defer all.Wait()
	const ticking = `for i in $(seq 500); do sleep 0.1; done`
	scripts := map[string]string{
		"fed by another":    `sleep 50 | cat &`,
		"flooded":           `yes | cat >/dev/null &`,
		"never reads":       `yes | sleep 50 &`,
		"given nothing":     `: | sleep 50 &`,
		"heard by nobody":   `: | (` + ticking + `) | : &`,
		"the tree's stdin":  `(` + ticking + `) <&0 &`,
		"ticking in a log":  `(` + ticking + `) >log &`,
		"busy with no file": `(until [ $SECONDS -ge 50 ]; do :; done) &`,
	}
	if proctable.OS == "linux" {
		scripts["a here-document"] = "bash <<'END' &\n" + ticking + "\nEND"
		scripts["polling"] = `mkfifo quiet; : | bash -c 'for i in {1..50}; do read -t 1 -u 3; done' 3<>quiet &`
		scripts["a server"] = `echo unread | ` + fixtureLine(fixture.Listen("address"), fixture.Hang()) + ` & until [ -s address ]; do sleep 0.1; done`
	}
	for name, script := range scripts {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				cmd := cmdtest.Command(t, "run", "--", testenv.NeedProgram(t, "bash"), "-c", script)
				cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader("unread")
				cmdtest.Start(t, cmd)().Expect(t, 0, `stopped \d+ leftover`)
			})
		})
	}
}

func TestEndlessFilterFailsTheRun(t *testing.T) {
	needPipes(t)
	path := filepath.Join(t.TempDir(), "report.json")
	cmd := exec.CommandContext(t.Context(), fixture.Path(), "run", "--report", path, "--", testenv.NeedProgram(t, "bash"), "-c", `exec > >(exec sleep 50); echo result`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	wait := cmdtest.Start(t, cmd)
	t.Parallel() // only now, so that its thirty seconds pass while other tests have their turn
	wait().Expect(t, cmdline.ExitFailure, `still working, after 30s: \d+ \(sleep\)`)
	if r := loadReport(t, path); len(r.CutShort) != 1 || r.Error == nil || r.DurationSeconds < 30 {
		t.Errorf("report: %+v", r)
	}
}

func TestStopThatCutsAFilterFailsTheRun(t *testing.T) {
	t.Parallel()
	needPipes(t)
	s := newScene(t, "polling")
	s.start(`exec > >(sleep 2; ` + s.stay("filter") + `); echo result`)
	s.Await(t, "filter")
	s.interrupt(syscall.SIGTERM).Expect(t, cmdline.ExitFailure, `still working`)
}

func TestServerThatItsShellFeedsIsAsked(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for name, script := range map[string]string{
		"kept open":  `mkfifo q; exec 3<>q; SERVER <&3`,
		"waited for": `exec 3> >(exec SERVER); until wait $!; do :; done`,
	} {
		onEachBackendAtOnce(t, name, &all, func(s *scene) {
			server := fixtureLine(fixture.OnStop(s.Mark("saved"), fixture.Exit(0)), s.Mark("server"), fixture.Hang())
			s.start(`trap : TERM; `+strings.Replace(script, "SERVER", server, 1), "--grace", "6s")
			s.Await(s, "server")
			if got := s.interrupt(syscall.SIGTERM); len(s.Marks("saved")) != 1 {
				s.Errorf("the server did not save: %+v", got)
			}
		})
	}
}

var requests = []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL}

func TestCleanUpKeepsItsFilter(t *testing.T) {
	t.Parallel()
	needPipes(t)
	for _, sig := range requests {
		var all sync.WaitGroup
		for name, filter := range map[string]string{
			"tee":          `READY; exec tee log`,
			"chain":        `cat | (READY; exec sort >log)`,
			"with handler": `READY; exec ` + fixtureLine(fixture.Cat()) + ` >log`,
		} {
			onEachBackendAtOnce(t, sig.String()+"/"+name, &all, func(s *scene) {
				ready := fixtureLine(s.Mark("filter"))
				s.start(`exec 3> >(` + strings.Replace(filter, "READY", ready, 1) + `); trap 'sleep 0.2; echo cleaning >&3; echo done >unlocked; exit' TERM HUP; ` + s.stay("server"))
				server := s.Await(s, "server")
				s.Await(s, "filter")
				s.interrupt(sig)
				witness.Gone(s, server)
				if s.read("log") != "cleaning\n" || s.read("unlocked") == "" {
					s.Errorf("the log is %q, and the clean-up's last step wrote %q; stderr:\n%s", s.read("log"), s.read("unlocked"), s.read("stderr"))
				}
			})
		}
		all.Wait()
	}
}

func TestServerIsAskedOnce(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for _, sig := range requests {
		for name, wrapper := range map[string]string{
			"npm":  `trap 'kill $!' TERM HUP; "$@" & while kill -0 $! 2>/dev/null; do wait; done`,
			"trap": `trap : TERM HUP; "$@"`, // which never asks, so a server that waits for it is killed
		} {
			onEachBackendAtOnce(t, sig.String()+"/"+name, &all, func(s *scene) {
				writeScript(s.T, filepath.Join(s.home, name), "#!/bin/sh\n"+wrapper)
				answer := fixture.Do(s.Mark("asked"), s.Mark("saving"))
				s.start("exec "+name+" "+fixtureLine(
					fixture.OnStop(answer), fixture.On(syscall.SIGHUP, answer), s.Mark("server"),
					s.After("saving"), fixture.Sleep(3*time.Second), s.Mark("saved")), "--grace", "15s")
				s.Await(s, "server")
				s.interrupt(sig)
				if asked, saved := len(s.Marks("asked")), len(s.Marks("saved")); asked != 1 || saved != 1 {
					s.Errorf("the server was asked %d times, and saved %d times", asked, saved)
				}
			})
		}
	}
}

func TestDefaultGraceLetsAServerFinish(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL} {
		onEachBackendAtOnce(t, sig.String(), &all, func(s *scene) {
			// The root dies of the request. A second one would end the server too.
			slowly := fixture.Do(fixture.Sleep(4*time.Second), s.Mark("saved"), fixture.Exit(0))
			server := fixture.OnStop(slowly)
			if sig == syscall.SIGINT {
				server = fixture.On(sig, slowly)
			}
			s.start("exec " + fixtureLine(fixture.Spawn(fixture.Plain, server, s.Mark("server"), fixture.Hang()), fixture.Hang()))
			s.Await(s, "server")
			if s.interrupt(sig); len(s.Marks("saved")) != 1 {
				s.Error("the server did not finish")
			}
		})
	}
}

func TestKillIsNeverSilent(t *testing.T) {
	t.Parallel()
	s := newScene(t, "polling")
	stubborn := func(mark string) string { return fixtureLine(fixture.IgnoreStop(), s.Mark(mark), fixture.Hang()) }
	s.start(stubborn("leftover")+" & "+s.after("leftover", "service"), "--grace", "0.5", "--settle", "0", "--with", "exec "+stubborn("service"))
	s.wait().Expect(t, 0, `(?s)proctree: had to kill 1 process\n.*proctree: service .*: had to kill 1 process\n`)
	killed := loadReport(t, filepath.Join(s.home, "report.json")).Killed
	if len(killed) != 2 || killed[0].Pid != s.Await(t, "leftover").Pid || killed[1].Pid != s.Await(t, "service").Pid {
		t.Errorf("the report has %+v as killed", killed)
	}
}

func TestLimitThatKillsLeftoversFailsTheRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, "polling")
	s.start(`exec 3> >(cat; for i in $(seq 20); do sleep 50 & done; wait)`,
		"--sampled-limits", "--processes", "10", "--settle", "1h")
	s.wait().Expect(t, cmdline.ExitFailure, `killed at its sampled process limit of 10`)
}
