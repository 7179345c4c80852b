package pressure

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// Each test here ends the grace itself, once it has seen what it waits for.
const long = time.Minute

// stopUntil stops cmd, and cuts the grace short a little after done returns.
func stopUntil(t *testing.T, cmd *proctree.Cmd, done func()) {
	t.Helper()
	stopped := make(chan error, 1)
	go func() { stopped <- cmd.Stop(t.Context()) }()
	done()
	time.Sleep(100 * time.Millisecond) // for a request too many to show
	must(t, errors.Join(cmd.Kill(), <-stopped))
}

func TestNestedTreeIsAskedOnce(t *testing.T) {
	eachDriver(t, func(t *testing.T, outer proctree.Driver) {
		for _, inner := range proctree.DefaultDrivers() {
			t.Run(inner.Name(), func(t *testing.T) {
				t.Parallel()
				testenv.NeedDriver(t, inner)
				b := fixture.NewBoard(t)
				h := host{Backend: inner.Name(), Grace: long, OnTerm: "stop", Board: b,
					Argv: fixture.Argv(fixture.Daemon(fixture.Plain, counting(b, "daemon")), counting(b, "app"))}
				cmd := h.nest(t, outer, long)
				b.Await(t, "daemon")
				b.Await(t, "app")
				stopUntil(t, cmd, func() { b.Await(t, "app-asked"); b.Await(t, "daemon-asked") })
				wantRequests(t, b, 1, "app", "daemon")
				b.Gone(t)
			})
		}
	})
}

// The outer grace runs to its end, past the moment for asking those that are left.
func TestNestedTreeIsAskedOnceWhateverItsOwnerDoes(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		// One kind of owner for each outer backend keeps the test short.
		onTerm := map[string]string{"cgroupv2": "stop", "reaper": "ignore", "polling": "ignore"}[d.Name()]
		b := fixture.NewBoard(t)
		h := host{Backend: "reaper", Grace: long, OnTerm: onTerm, Board: b, Argv: fixture.Argv(counting(b, "app"))}
		cmd := h.nest(t, d, 2*time.Second)
		b.Await(t, "app")
		must(t, cmd.Stop(t.Context()))
		wantRequests(t, b, 1, "app")
	})
}

func TestHostDiesInTheMiddleOfAStop(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		b := fixture.NewBoard(t)
		h := host{Backend: d.Name(), Grace: long, OnTerm: "stop", Board: b, Argv: fixture.Argv(counting(b, "app"))}.start(t)
		b.Await(t, "app")
		must(t, syscall.Kill(h.Pid, syscall.SIGTERM))
		b.Await(t, "app-asked")
		time.Sleep(time.Second) // for the host to tell its helper
		must(t, h.Kill())
		time.Sleep(200 * time.Millisecond) // for a second request to show
		wantRequests(t, b, 1, "app")
	})
}

func TestPdeathsig(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		for _, release := range []bool{false, true} {
			b := fixture.NewBoard(t)
			h := host{Backend: d.Name(), Pdeathsig: syscall.SIGKILL, Release: release, Linger: long, Board: b,
				Argv: fixture.Argv(b.Mark("root"), fixture.Hang())}.start(t)
			root := b.Await(t, "root")
			witness.Alive(t, root)
			must(t, h.Kill())
			witness.AwaitGone(t, root)
		}
	})
}

func TestInnerTreeInAnotherCgroup(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		b, other := fixture.NewBoard(t), ownCgroup(t)
		cmd := host{Backend: "cgroupv2", Parent: other.Dir, Grace: long, OnTerm: "stop", Board: b,
			Argv: fixture.Argv(fixture.Daemon(fixture.Plain, counting(b, "daemon")), counting(b, "app"))}.nest(t, d, long)
		b.Await(t, "daemon")
		app := b.Await(t, "app")
		members, err := cmd.Members()
		if !slices.ContainsFunc(members, func(p proctree.Process) bool { return p.Pid == app.Pid }) {
			t.Errorf("Members() = %v, %v; want %v among them", members, err, app)
		}
		must(t, cmd.Kill())
		b.Gone(t)
		if left := other.Below(); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
}

func TestAnAttachedHostsTreeIsAskedOnce(t *testing.T) {
	eachDriver(t, func(t *testing.T, inner proctree.Driver) {
		b := fixture.NewBoard(t)
		h := host{Backend: inner.Name(), Grace: long, OnTerm: "stop", Board: b, Argv: fixture.Argv(counting(b, "app"))}.start(t)
		b.Await(t, "app")
		tree, err := proctree.Attach(h.Pid, proctree.Options{Grace: long})
		must(t, err)
		defer tree.Close()
		stopped := make(chan error, 1)
		go func() { stopped <- tree.Stop(t.Context()) }()
		b.Await(t, "app-asked")
		time.Sleep(100 * time.Millisecond) // for a request too many to show
		must(t, errors.Join(tree.Kill(), <-stopped))
		wantRequests(t, b, 1, "app")
		b.Gone(t)
	})
}
