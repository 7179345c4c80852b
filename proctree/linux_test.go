//go:build linux

package proctree_test

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// counting calls opened before each Open.
type counting struct {
	proctree.Driver
	opened func()
}

func (c counting) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	c.opened()
	return c.Driver.Open(cfg)
}

func TestBusyProgramIsRetried(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		program, err := os.ReadFile("/bin/true")
		must(t, err)
		writer, err := os.OpenFile(filepath.Join(t.TempDir(), "true"), os.O_WRONLY|os.O_CREATE, 0o755)
		must(t, err)
		defer writer.Close()
		_, err = writer.Write(program)
		must(t, err)

		cmd := proctree.Command(writer.Name())
		cmd.Drivers = only
		wantError(t, cmd.Run(), "text file busy", syscall.ETXTBSY)

		tries := 0
		cmd = proctree.Command(writer.Name())
		cmd.Drivers = []proctree.Driver{counting{only[0], func() {
			if tries++; tries == 3 {
				writer.Close()
			}
		}}}
		must(t, cmd.Run())
	})
}

func TestHostIgnoresSIGCHLD(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		if !testenv.InOwnProcess(t) {
			return
		}
		signal.Ignore(syscall.SIGCHLD)
		board := fixture.NewBoard(t)
		cmd := command(fixture.Spawn(fixture.EmptyEnv, board.Mark("child"), fixture.Hang()), board.After("child"), fixture.Exit(3))
		cmd.Drivers, cmd.Settle = only, -1
		start(t, cmd)
		want := "exit status unknown"
		if only[0].Name() == "reaper" {
			want = "exit status 3" // the helper is the one to reap
		}
		wantError(t, wait(t, cmd), want)
		board.Gone(t)
	})
}

// holdings lists what trees must not leave in their host.
func holdings(t *testing.T) []string {
	t.Helper()
	var held []string
	fds, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range fds {
		if target, err := os.Readlink(fd); err == nil && !strings.HasPrefix(target, "socket:") { // the guard's
			held = append(held, target)
		}
	}
	children, err := witness.Watch(os.Getpid()).Children()
	must(t, err)
	for _, child := range children {
		if !strings.Contains(child.Name, "proctree-guard") {
			held = append(held, child.String())
		}
	}
	if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid > 0 {
		held = append(held, "a zombie")
	}
	return held
}

// Start gets one more descriptor each round, so it runs out at each step in turn.
func TestDescriptorsRunOut(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		if !testenv.InOwnProcess(t) {
			return
		}
		var limit syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		limit.Cur = 128
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		board := fixture.NewBoard(t)
		before := holdings(t)

		for spare := 0; ; spare++ {
			cmd := command(board.Mark("root"), fixture.Hang())
			cmd.Drivers, cmd.Stdin, cmd.Stdout = []proctree.Driver{only[0], bareDriver}, strings.NewReader("x"), io.Discard
			release := hoardDescriptors(spare)
			err := cmd.Start()
			release()
			if err == nil {
				must(t, cmd.Kill())
				if r := cmd.Result(); spare < 4 || r.PassedOver != nil || !r.Guarantees.DiesWithHost {
					t.Errorf("with %d descriptors: started with %+v", spare, r)
				}
			} else if !errors.Is(err, syscall.EMFILE) || errors.Is(err, driver.ErrUnavailable) {
				t.Errorf("with %d descriptors: %v", spare, err)
			}
			board.Gone(t)
			after := holdings(t)
			// Polling's background scan may be reading a file. A zombie shows only once.
			for try := 0; try < 100 && !slices.Equal(after, before) && !slices.Contains(after, "a zombie"); try++ {
				time.Sleep(10 * time.Millisecond)
				after = holdings(t)
			}
			if !slices.Equal(after, before) {
				t.Fatalf("with %d descriptors: the host held %q, and now %q", spare, before, after)
			}
			if err == nil {
				return
			}
		}
	})
}

func hoardDescriptors(spare int) (release func()) {
	var hoard []int
	for {
		fd, err := syscall.Open("/", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			break
		}
		hoard = append(hoard, fd)
	}
	closeAll := func(fds []int) {
		for _, fd := range fds {
			syscall.Close(fd)
		}
	}
	closeAll(hoard[:spare])
	return func() { closeAll(hoard[spare:]) }
}

func TestKillOutwaitsAShortageOfDescriptors(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		if !testenv.InOwnProcess(t) {
			return
		}
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: 128}))
		cmd, board := stubborn(t.Context(), t, proctree.Options{Drivers: only, Grace: time.Millisecond})
		release := sync.OnceFunc(hoardDescriptors(0))
		time.AfterFunc(200*time.Millisecond, release)
		must(t, cmd.Stop(t.Context()))
		release()
		board.Gone(t)
	})
}
