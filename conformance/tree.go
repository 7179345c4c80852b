package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// moment is how long a case watches for something that must not happen.
const moment = 100 * time.Millisecond

// A tree is one backend under test, and the board on which its members report.
type tree struct {
	fixture.Board
	t        *testing.T
	backend  driver.Backend
	declared driver.Guarantees
	pid      int

	request string // if not empty, what the driver may refuse with ErrUnavailable, which skips the case
}

// open opens a backend with the zero Config.
func (s suite) open(t *testing.T) *tree {
	t.Helper()
	return s.openWith(t, driver.Config{})
}

// openWith skips t if the driver refuses what cfg asks for.
func (s suite) openWith(t *testing.T, cfg driver.Config) *tree {
	t.Helper()
	tr := &tree{Board: fixture.NewBoard(t), t: t, request: requestOf(cfg)}
	var err error
	tr.backend, tr.declared, err = s.driver.Open(cfg)
	tr.accepted("Open", err)
	t.Cleanup(tr.close)
	return tr
}

// requestOf names the field of cfg that a driver is free to refuse, if any.
func requestOf(cfg driver.Config) string {
	switch {
	case cfg.Limits != driver.Limits{}:
		return "Limits"
	case cfg.NoHelper:
		return "NoHelper"
	case cfg.Foreground:
		return "Foreground"
	case cfg.StopSignal != nil:
		return "StopSignal"
	case cfg.RootFirst:
		return "RootFirst"
	case cfg.Linger > 0:
		return "Linger"
	}
	return ""
}

func (tr *tree) accepted(method string, err error) {
	tr.t.Helper()
	if tr.request != "" && errors.Is(err, driver.ErrUnavailable) {
		tr.Gone(tr.t)
		testenv.Lacks(tr.t, tr.request, fmt.Sprintf("%s refuses the request: %v", method, err))
	}
	if err != nil {
		tr.t.Fatalf("%s: %v", method, err)
	}
}

// optional returns the backend as an I, or skips the case.
func optional[I any](tr *tree) I {
	tr.t.Helper()
	i, ok := tr.backend.(I)
	if !ok {
		name := reflect.TypeFor[I]().String()
		testenv.Lacks(tr.t, name, "the backend is not a "+name)
	}
	return i
}

// spec describes a root that runs steps, with no input and with its output in
// the log of a failed test.
func (tr *tree) spec(steps ...fixture.Step) *driver.Spec {
	tr.t.Helper()
	null, err := os.Open(os.DevNull)
	must(tr.t, err)
	tr.t.Cleanup(func() { _ = null.Close() })
	output := outputFile(tr.t, tr.Board)
	return &driver.Spec{
		Path: fixture.Path(), Args: fixture.Argv(steps...), Env: os.Environ(),
		Files: []*os.File{null, output, output},
	}
}

// outputFile returns a file whose contents are logged if t fails.
func outputFile(t *testing.T, b fixture.Board) *os.File {
	t.Helper()
	f, err := os.CreateTemp(b.Dir, "output")
	must(t, err)
	t.Cleanup(func() {
		if text, _ := os.ReadFile(f.Name()); t.Failed() && len(text) > 0 {
			t.Logf("the processes wrote:\n%.8000s", text)
		}
		_ = f.Close()
	})
	return f
}

func (tr *tree) path(name string) string { return filepath.Join(tr.Dir, name) }

func (tr *tree) tryStart(ctx context.Context, spec *driver.Spec) (pid int, err error) {
	tr.t.Helper()
	pids := make(chan int, 1)
	err = guarded(tr.t, "Start", func() error {
		pid, err := tr.backend.Start(ctx, spec)
		pids <- pid
		return err
	})
	if err != nil {
		return 0, err
	}
	return <-pids, nil
}

func (tr *tree) startSpec(spec *driver.Spec) {
	tr.t.Helper()
	var err error
	tr.pid, err = tr.tryStart(tr.t.Context(), spec)
	tr.accepted("Start", err)
}

func (tr *tree) start(steps ...fixture.Step) {
	tr.t.Helper()
	tr.startSpec(tr.spec(steps...))
}

// startPiped starts spec and returns the read end of the root's stdout.
func (tr *tree) startPiped(spec *driver.Spec) *os.File {
	tr.t.Helper()
	r, w := pipe(tr.t)
	spec.Files[1] = w
	tr.startSpec(spec)
	if err := w.Close(); err != nil {
		tr.t.Errorf("Start did not leave the caller's file open: %v", err)
	}
	return r
}

// grow starts a shape and waits until it is complete.
func (tr *tree) grow(shape fixture.Shape) (root witness.Process) {
	tr.t.Helper()
	tr.start(shape.Steps(tr.Board)...)
	return tr.await(fixture.MarkRoot)
}

func (tr *tree) await(mark string) witness.Process {
	tr.t.Helper()
	return tr.Await(tr.t, mark)
}

func (tr *tree) post(mark string) {
	tr.t.Helper()
	must(tr.t, tr.Post(mark))
}

// responder is a member that leaves a mark, and answers [expectAnswer].
func responder(b fixture.Board, name string) fixture.Step {
	return fixture.Do(b.Mark(name), b.After("ping"), b.Mark(name+"-pong"), fixture.Hang())
}

// expectAnswer checks that the responder of that name still runs. Unlike a look
// at the process table, it is not fooled by a kill that is on its way.
func expectAnswer(t *testing.T, b fixture.Board, name string) {
	t.Helper()
	p := b.Await(t, name)
	must(t, b.Post("ping"))
	answered := func() bool { return len(b.Marks(name+"-pong")) > 0 }
	if !eventually(func() bool { return answered() || !p.Alive() }) || !answered() {
		t.Errorf("%v was ended or stopped, and should have been left alone", p)
	}
}

// call runs a method with a context that ends after limit.
func (tr *tree) call(name string, limit time.Duration, method func(context.Context) error) error {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return guarded(tr.t, name, func() error { return method(ctx) })
}

// expectExpiry checks a method that cannot finish while its context lasts.
func (tr *tree) expectExpiry(name string, limit time.Duration, method func(context.Context) error) {
	tr.t.Helper()
	if err := tr.call(name, limit, method); !errors.Is(err, context.DeadlineExceeded) {
		tr.t.Errorf("%s returned %v while members were alive, want its context's error", name, err)
	}
}

// expectEmptied checks a method that returns nil once no member is alive.
func (tr *tree) expectEmptied(name string, method func(context.Context) error) {
	tr.t.Helper()
	marked := tr.Processes()
	err := tr.call(name, patience, func(ctx context.Context) error {
		err := method(ctx)
		if living := witness.Living(marked...); err == nil && len(living) > 0 {
			return fmt.Errorf("it returned nil, but left survivors: %v", living)
		}
		if err == nil && ctx.Err() != nil {
			return errors.New("it waited for its context to end")
		}
		return err
	})
	if err != nil {
		tr.t.Fatalf("%s: %v", name, err)
	}
	tr.Gone(tr.t)
}

func (tr *tree) terminate() {
	tr.t.Helper()
	tr.expectEmptied("Terminate", tr.backend.Terminate)
}

func (tr *tree) kill() {
	tr.t.Helper()
	tr.expectEmptied("Kill", tr.backend.Kill)
}

func (tr *tree) close() {
	tr.t.Helper()
	if err := guarded(tr.t, "Close", tr.backend.Close); err != nil {
		tr.t.Errorf("Close: %v", err)
	}
}

func (tr *tree) tryWait(limit time.Duration) (driver.Exit, error) {
	tr.t.Helper()
	exits := make(chan driver.Exit, 1)
	err := tr.call("Wait", limit, func(ctx context.Context) error {
		exit, err := tr.backend.Wait(ctx)
		exits <- exit
		return err
	})
	if err != nil {
		return driver.Exit{}, err
	}
	return <-exits, nil
}

func (tr *tree) expectExit(want driver.Exit) {
	tr.t.Helper()
	if exit, err := tr.tryWait(patience); err != nil || exit != want {
		tr.t.Fatalf("Wait = %#v, %v; want %#v", exit, err, want)
	}
}

// guarded fails t, and gives up on f, if f hangs.
func guarded(t *testing.T, name string, f func() error) error {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- f() }()
	select {
	case err := <-result:
		return err
	case <-time.After(patience + 5*time.Second):
		t.Errorf("%s hangs", name)
		return errors.New("no answer")
	}
}

func eventually(done func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return witness.Poll(ctx, done) == nil
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = w.Close(), r.Close() })
	return r, w
}

// readAll fails t if someone keeps the pipe's other end open.
func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	var text []byte
	must(t, guarded(t, "reading to the end of a pipe", func() (err error) {
		text, err = io.ReadAll(r)
		return err
	}))
	return string(text)
}
