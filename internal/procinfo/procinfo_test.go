package procinfo_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestAChildFromStartToExit(t *testing.T) {
	board, before := fixture.NewBoard(t), time.Now()
	cmd := fixture.Command(board.Mark("up"), board.After("exit"), fixture.Print(`two words, "quotes" and é\`))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	board.Await(t, "up")
	pid := cmd.Process.Pid

	info, alive := procinfo.Describe(pid)
	if !alive || info.Pid != pid || info.Parent != os.Getpid() || !slices.Equal(info.Args, cmd.Args) {
		t.Errorf("got %+v, %v; want the arguments %q", info, alive, cmd.Args)
	}
	for _, name := range []string{info.Name, procinfo.Program(info)} {
		if name == "" || !strings.HasPrefix(filepath.Base(cmd.Path), name) {
			t.Errorf("%s is called %q", cmd.Path, name)
		}
	}
	const coarse = 2 * time.Second
	if info.Started.Before(before.Add(-coarse)) || info.Started.After(time.Now().Add(coarse)) {
		t.Errorf("started at %v, not just after %v", info.Started, before)
	}
	for limit, want := range map[int64]bool{1: true, math.MaxInt64: false} {
		if got, err := procinfo.MemoryExceeds([]int{pid}, limit); got != want || err != nil {
			t.Errorf("more than %d bytes: %v, %v", limit, got, err)
		}
	}

	if err := board.Post("exit"); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if later, alive := procinfo.Describe(pid); alive && slices.Equal(later.Args, cmd.Args) { // the pid may have a new owner
		t.Errorf("after its exit: %+v", later)
	}
}
