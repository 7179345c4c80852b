//go:build unix && (!linux || imitatemacos)

package proctable

import (
	"encoding/binary"
	"slices"
	"syscall"
	"testing"
	"time"
)

// A fakeXNU answers proc_info, and records signals in place of sending them.
type fakeXNU struct {
	starts    map[int]int64
	version   uint32 // of every process
	size      int
	anyToken  bool
	ticks     uint64
	onSignal  func()
	delivered []int
}

func newFakeXNU() *fakeXNU {
	return &fakeXNU{starts: map[int]int64{launchd: 1, 10: 77, syscall.Getpid(): 50}, version: 9, size: 56, ticks: 24_000_000}
}

func (f *fakeXNU) procInfo(call, pid, _ int, _ uintptr, buf []byte) (int, error) {
	order := binary.NativeEndian
	switch call {
	case callPidInfo:
		order.PutUint64(buf[16:], uint64(f.starts[pid]))
		order.PutUint64(buf[24:], 1)
		order.PutUint32(buf[32:], f.version)
		return f.size, nil
	case callUsage:
		order.PutUint64(buf[16:], f.ticks)
		order.PutUint64(buf[64:], 4096)
	case callSignalToken:
		if f.onSignal != nil {
			f.onSignal()
		}
		if order.Uint32(buf[28:]) != f.version && !f.anyToken {
			return 0, syscall.ESRCH
		}
		f.delivered = append(f.delivered, int(order.Uint32(buf[20:])))
	}
	return 0, nil
}

// checked returns f as it is seen by a process that has run for a second.
func (f *fakeXNU) checked() *xnu {
	x := &xnu{procInfo: f.procInfo, getsid: func(int) (int, error) { return 0, syscall.ESRCH }}
	x.check(func() time.Duration { return time.Second })
	f.delivered = nil
	return x
}

func macWithProcess10() *fakeKernel {
	return &fakeKernel{system: "darwin", dialect: darwinDialect(), processes: []fakeKinfo{{pid: 10, state: fakeRunning, started: 5}}}
}

func TestXNUTrustsOnlyWhatChecksOut(t *testing.T) {
	const apple = 125.0 / 3
	for name, c := range map[string]struct {
		alter           func(*fakeXNU)
		lineage, tokens bool
		cpuUnit         float64
	}{
		"all is well":         {func(*fakeXNU) {}, true, true, apple},
		"another size":        {func(f *fakeXNU) { f.size = 48 }, false, false, apple},
		"ids out of order":    {func(f *fakeXNU) { f.starts[launchd] = 60 }, false, false, apple},
		"versions not heeded": {func(f *fakeXNU) { f.anyToken = true }, true, false, apple},
		"nanoseconds":         {func(f *fakeXNU) { f.ticks = 1e9 }, true, true, 1},
		"an unknown unit":     {func(f *fakeXNU) { f.ticks = 1000 }, true, true, 0},
	} {
		f := newFakeXNU()
		c.alter(f)
		if x := f.checked(); x.lineage != c.lineage || x.tokens != c.tokens || x.cpuUnit != c.cpuUnit {
			t.Errorf("%s: lineage %v, tokens %v, unit %v", name, x.lineage, x.tokens, x.cpuUnit)
		}
	}
}

func TestXNUSignalFollowsAnExecButNotAReusedPid(t *testing.T) {
	for _, reused := range []bool{false, true} {
		f, table := newFakeXNU(), macWithProcess10().table()
		table.xnu = f.checked()
		f.onSignal = func() { // between the look and the signal
			if f.version, f.onSignal = f.version+1, nil; reused {
				f.starts[10]++
			}
		}
		err := table.signal(ID{Pid: 10, Start: 77}, syscall.SIGTERM)
		if reused && (!Gone(err) || f.delivered != nil) || !reused && (err != nil || !slices.Equal(f.delivered, []int{10})) {
			t.Errorf("reused %v: signal = %v, and reached %v", reused, err, f.delivered)
		}
	}
}

func TestXNURepeatsOnlyAGroupsKill(t *testing.T) {
	for sig, want := range map[syscall.Signal]int{syscall.SIGKILL: 3, syscall.SIGTERM: 1} {
		table, calls := macWithProcess10().table(), 0
		table.xnu = new(xnu)
		table.kill = func(int, syscall.Signal) error {
			if calls++; calls > 2 { // the first missed a child
				return syscall.EPERM
			}
			return nil
		}
		if err := table.signalGroup(10, sig); err != nil || calls != want {
			t.Errorf("%v: %v after %d calls, want %d", sig, err, calls, want)
		}
	}
}

func TestXNUArgumentsThatGrowAreReadWhole(t *testing.T) {
	k := macWithProcess10()
	want := []string{"program", string(slices.Repeat([]byte("x"), 100_000))}
	k.before = func(name []int32, buf []byte) {
		if buf != nil && slices.Equal(name, k.dialect.arguments.name(10)) {
			k.processes[0].args = want // by an exec
		}
	}
	table := k.table()
	table.sysctl = func(name []int32, buf []byte) (int, error) {
		n, err := k.sysctl(name, buf)
		if err == syscall.ENOMEM {
			t.Error("a short buffer was offered, which macOS would fill with the tail")
		}
		return n, err
	}
	if got := table.commandLine(10); !slices.Equal(got, want) {
		t.Errorf("got %d arguments, want 2", len(got))
	}
}

func TestXNUDebuggerIsNoParent(t *testing.T) {
	record := make([]byte, darwinLayout.size)
	binary.NativeEndian.PutUint32(darwinLayout.parent.bytes(record), 30)
	binary.NativeEndian.PutUint32(darwinLayout.realParent.bytes(record), 20)
	if e := darwinLayout.entry(record, 0, fakePageSize); e.Parent != 20 {
		t.Errorf("parent = %d, want the one from before the debugger attached", e.Parent)
	}
}
