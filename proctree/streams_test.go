package proctree_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestStdinToStdout(t *testing.T) {
	t.Parallel()
	want := strings.Repeat("0123456789", 100_000)
	cmd := command(fixture.Cat())
	cmd.Stdin = strings.NewReader(want)
	if got := output(t, cmd); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestOneWriterKeepsTheOrder(t *testing.T) {
	t.Parallel()
	out, err := command(fixture.Print("1"), fixture.PrintErr("2"), fixture.Print("3"), fixture.PrintErr("4")).CombinedOutput()
	if string(out) != "1234" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestLongStderrIsExcerpted(t *testing.T) {
	t.Parallel()
	_, err := command(fixture.PrintErr("first"), fixture.Flood(2, 1<<20), fixture.PrintErr("last"), fixture.Exit(1)).Output()
	exit, ok := errors.AsType[*proctree.ExitError](err)
	if !ok {
		t.Fatal(err)
	}
	if text := string(exit.Stderr); strings.ReplaceAll(text, "x", "") != "first\n... 983049 bytes omitted ...\nlast" || len(text) > 66_000 {
		t.Errorf("got %d bytes: %q", len(text), strings.ReplaceAll(text, "x", ""))
	}
}

func TestPipesWorkAfterWait(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Print("out"), fixture.PrintErr("err"))
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	_, err := cmd.StdoutPipe()
	wantError(t, err, "Stdout already set")
	must(t, errors.Join(inErr, outErr, errErr, cmd.Run(), stdin.Close()))
	if got, err := io.ReadAll(io.MultiReader(stdout, stderr)); string(got) != "outerr" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBlockedStdinDoesNotHoldUpWait(t *testing.T) {
	t.Parallel()
	blocked, release := io.Pipe()
	defer release.Close()
	cmd := command()
	cmd.Stdin = blocked
	start(t, cmd)
	must(t, wait(t, cmd))
}

func TestUnreadStdinIsNoError(t *testing.T) {
	t.Parallel()
	cmd := command()
	cmd.Stdin = bytes.NewReader(make([]byte, 4<<20))
	must(t, cmd.Run())
}

func TestStreamErrorsReachWait(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Drain())
	cmd.Stdin = iotest.ErrReader(io.ErrNoProgress)
	wantError(t, cmd.Run(), "", io.ErrNoProgress)

	cmd = command(fixture.Flood(1, 4<<20))
	cmd.Stdout = writerFunc(func([]byte) (int, error) { return 0, io.ErrNoProgress })
	start(t, cmd)
	wantError(t, wait(t, cmd), "", io.ErrNoProgress)
}

// The consumer takes nothing until well after the tree's end, and after every
// bound that applies to a stopped tree.
func TestSlowConsumerLosesNothing(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	cmd := command(fixture.Flood(1, 4000))
	cmd.Stdout = w
	start(t, cmd)
	_, err := cmd.WaitRoot(t.Context())
	must(t, err)
	select {
	case <-cmd.Done():
		t.Fatalf("Done was closed with output undelivered: %v", cmd.Wait())
	case <-time.After(3500 * time.Millisecond):
	}
	_, err = io.ReadFull(r, make([]byte, 4000))
	must(t, errors.Join(err, wait(t, cmd)))
}

func TestBlockedWriterDoesNotHangAStoppedTree(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer r.Close()
	cmd := command(fixture.Flood(1, 1<<20), fixture.Hang())
	cmd.Stdout = w
	start(t, cmd)
	_, err := r.Read(make([]byte, 1))
	must(t, errors.Join(err, cmd.Kill()))
	wantError(t, wait(t, cmd), "output abandoned")
}

func TestWriterMayKillItsOwnTree(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Print("enough"), fixture.Hang())
	cmd.Stdout = writerFunc(func(p []byte) (int, error) { return len(p), cmd.Kill() })
	start(t, cmd)
	if err := wait(t, cmd); err == nil || err.Error() != cmd.Result().Exit.String() {
		t.Errorf("got %v, want just the root's exit", err)
	}
}

// Progress is counted in writes, so a large one would hide a slow writer's.
func TestASlowWriterGetsSmallWrites(t *testing.T) {
	t.Parallel()
	var sizes []int
	cmd := command(fixture.Flood(1, 1<<20))
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		if sizes = append(sizes, len(p)); len(sizes) == 8 {
			time.Sleep(150 * time.Millisecond)
		}
		return len(p), nil
	})
	if must(t, cmd.Run()); sizes[0] > 4<<10 || sizes[8] > 4<<10 {
		t.Errorf("the writes were of %v bytes", sizes[:9])
	}
	if runtime.GOOS == "linux" && slices.Max(sizes) <= 4<<10 {
		t.Error("the writes never grew")
	}
}

func TestPipeHasADeadline(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := command(board.After("go"), fixture.Print("late"))
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	start(t, cmd)
	setDeadline := stdout.(interface{ SetReadDeadline(time.Time) error }).SetReadDeadline
	must(t, setDeadline(time.Now().Add(20*time.Millisecond)))
	_, err = stdout.Read(make([]byte, 1))
	wantError(t, err, "", os.ErrDeadlineExceeded)

	must(t, errors.Join(setDeadline(time.Time{}), board.Post("go")))
	if got, err := io.ReadAll(stdout); string(got) != "late" || err != nil {
		t.Errorf("afterwards: %q, %v", got, err)
	}
}

func TestAConsumerLeavesWhatItDidNotRead(t *testing.T) {
	t.Parallel()
	const size = 300_000 // more than the pipes hold
	board := fixture.NewBoard(t)
	producer := command(fixture.Print("first"), board.Mark("wrote"), fixture.Flood(1, size))
	pipe, err := producer.StdoutPipe()
	must(t, err)
	start(t, producer)

	idle, reader := command(board.After("wrote")), command(fixture.Cat())
	idle.Stdin, reader.Stdin = pipe, pipe
	must(t, idle.Run())
	if got := output(t, reader); got != "first"+strings.Repeat("x", size) {
		t.Errorf("the second consumer got %d bytes, from %.10q", len(got), got)
	}
	must(t, wait(t, producer))
}

func TestAPipeMayBeClosedOnceItsConsumerHasStarted(t *testing.T) {
	t.Parallel()
	const size = 300_000
	board := fixture.NewBoard(t)
	producer, consumer := command(board.After("closed"), fixture.Flood(1, size)), command(fixture.Cat())
	pipe, err := producer.StdoutPipe()
	must(t, err)
	var got strings.Builder
	consumer.Stdin, consumer.Stdout = pipe, &got
	start(t, producer)
	start(t, consumer)
	must(t, errors.Join(pipe.Close(), board.Post("closed"), wait(t, producer), wait(t, consumer)))
	if got.Len() != size {
		t.Errorf("the consumer got %d bytes of %d", got.Len(), size)
	}
	if _, err := pipe.Read(make([]byte, 1)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a later Read gave %v", err)
	}
}
