//go:build unix && (!linux || imitatemacos)

package proctable

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/marker"
)

var sysctlDialects = map[string]func() sysctlDialect{
	"darwin": darwinDialect, "freebsd": freebsdDialect, "netbsd": netbsdDialect, "openbsd": openbsdDialect,
}

const (
	fakePageSize = 4096
	fakeRunning  = 2
)

type fakeKinfo struct {
	pid, state int64
	started    int64 // microseconds after boot; 0 withholds it
	args, env  []string
	refusal    error // to show env
}

// A fakeKernel answers sysctl as the system's source says that it does.
type fakeKernel struct {
	system    string
	dialect   sysctlDialect
	bootTime  int64
	processes []fakeKinfo
	before    func(name []int32, buf []byte) // runs before each call
}

func forEachKernel(t *testing.T, test func(*testing.T, *fakeKernel)) {
	for system, dialect := range sysctlDialects {
		t.Run(system, func(t *testing.T) {
			test(t, &fakeKernel{system: system, dialect: dialect(), bootTime: 1_700_000_000_123_456})
		})
	}
}

func (k *fakeKernel) table() *sysctlTable {
	return &sysctlTable{sysctlDialect: k.dialect, pageSize: fakePageSize, sysctl: k.sysctl, pause: func() {}}
}

func (k *fakeKernel) sysctl(name []int32, buf []byte) (int, error) {
	if k.before != nil {
		k.before(name, buf)
	}
	var value []byte
	if slices.Equal(name, k.dialect.bootTime) {
		value = binary.NativeEndian.AppendUint64(value, uint64(k.bootTime/1e6))
		value = binary.NativeEndian.AppendUint64(value, uint64(k.bootTime%1e6))
	}
	if slices.Equal(name, k.dialect.stringsSize) {
		value = binary.NativeEndian.AppendUint32(value, 1<<20)
	}
	for _, p := range k.processes {
		switch {
		case slices.Equal(name, k.dialect.all), slices.Equal(name, k.dialect.one(int32(p.pid))):
			value = append(value, k.record(p)...)
		case slices.Equal(name, k.dialect.environment.name(int32(p.pid))):
			if p.refusal != nil {
				return 0, p.refusal
			}
			value = k.strings(p, p.env)
		case slices.Equal(name, k.dialect.arguments.name(int32(p.pid))):
			value = k.strings(p, p.args)
		}
	}
	if buf != nil && copy(buf, value) < len(value) {
		return len(buf), syscall.ENOMEM
	}
	return len(value), nil
}

func (k *fakeKernel) record(p fakeKinfo) []byte {
	l := k.dialect.layout
	record := make([]byte, l.size)
	put := func(f kinfoField, n int64) {
		switch b := f.bytes(record); f.size {
		case 1:
			b[0] = byte(n)
		case 4:
			binary.NativeEndian.PutUint32(b, uint32(n))
		case 8:
			binary.NativeEndian.PutUint64(b, uint64(n))
		}
	}
	putTime := func(f kinfoTime, microseconds int64) {
		if f.sec.size != 0 {
			put(f.sec, microseconds/1e6)
			microseconds %= 1e6
		}
		put(f.usec, microseconds)
	}
	put(l.structSize, int64(l.size))
	put(l.pid, p.pid)
	put(l.parent, p.pid+1)
	put(l.group, p.pid+2)
	put(l.session, p.pid+3)
	put(l.state, p.state)
	put(l.residentPages, 10)
	putTime(l.cpu, 1_500_000)
	putTime(l.childCPU, 2_250_000)
	if p.started != 0 {
		putTime(l.start, k.bootTime+p.started)
	}
	copy(l.name.bytes(record), "a) b\x00stale")
	return record
}

func (k *fakeKernel) strings(p fakeKinfo, texts []string) (block []byte) {
	switch k.system {
	case "darwin":
		block = binary.NativeEndian.AppendUint32(block, uint32(len(p.args)))
		block = append(block, "/bin/program\x00\x00\x00\x00"...)
		texts = slices.Concat(p.args, p.env)
	case "openbsd":
		pointer := make([]byte, unsafe.Sizeof(uintptr(0)))
		for range texts {
			block = append(append(block, 0x40), pointer[1:]...)
		}
		block = append(block, pointer...)
	}
	return append(block, strings.Join(texts, "\x00")+"\x00"...)
}

func mustScanKernel(t *testing.T, k *fakeKernel, q Query) []Entry {
	t.Helper()
	snapshot, err := k.table().scan(q)
	if err != nil || len(snapshot.Entries) != len(k.processes) {
		t.Fatalf("scan = %+v, %v; want %d entries", snapshot, err, len(k.processes))
	}
	return snapshot.Entries
}

func TestSysctlDecodesRecords(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k *fakeKernel) {
		zombie := int64(5)
		if k.system == "openbsd" {
			zombie = 6
		}
		k.processes = []fakeKinfo{
			{pid: 70000, state: fakeRunning, started: 5e6},
			{pid: 20, state: kinfoStopped, started: 6e6},
			{pid: 30, state: zombie},
		}
		got := mustScanKernel(t, k, Query{})

		want := Entry{ID: ID{70000, got[0].Start}, Parent: 70001, Group: 70002, Name: "a) b"}
		if k.system != "darwin" {
			want.Session, want.CPU, want.Resident = 70003, 3_750_000_000, 10*fakePageSize
		}
		if got[0] != want {
			t.Errorf("got %+v, want %+v", got[0], want)
		}
		if !got[1].Stopped || got[1].Dead || got[1].Start <= got[0].Start {
			t.Errorf("the younger, stopped process is %+v", got[1])
		}
		if !got[2].Dead || got[2].Start != 0 {
			t.Errorf("the zombie with no start time is %+v", got[2])
		}
		if e, err := k.table().lookup(70000); e != want || err != nil {
			t.Errorf("lookup = %+v, %v; want %+v", e, err, want)
		}
		for _, absent := range []int{40, 0, -1} {
			if _, err := k.table().lookup(absent); err != syscall.ESRCH {
				t.Errorf("lookup(%d): %v, want ESRCH", absent, err)
			}
		}
	})
}

func TestSysctlStartSurvivesSettingTheClock(t *testing.T) {
	// The other two systems record the time of day once, at fork.
	for _, system := range []string{"freebsd", "openbsd"} {
		k := &fakeKernel{system: system, dialect: sysctlDialects[system](), bootTime: 1e15}
		k.processes = []fakeKinfo{{pid: 10, state: fakeRunning, started: 5e6}}
		want := mustScanKernel(t, k, Query{})[0].ID

		for step := range 4 { // before each call of a scan in turn
			calls := 0
			k.before = func([]int32, []byte) {
				if calls++; calls == step+1 {
					k.bootTime -= 3600_000_017
				}
			}
			if got := mustScanKernel(t, k, Query{})[0].ID; got != want {
				t.Errorf("%s, clock set before call %d: %+v, want %+v", system, step, got, want)
			}
		}
	}
}

func TestSysctlWaitsOutAnExec(t *testing.T) {
	k := &fakeKernel{system: "netbsd", dialect: netbsdDialect(), processes: []fakeKinfo{{pid: 10, state: fakeRunning}}}
	if e := mustScanKernel(t, k, Query{})[0]; e.ID != (ID{Pid: 10}) {
		t.Errorf("a process stuck in exec is %+v", e)
	}
	table := k.table()
	table.pause = func() { k.processes[0].started = 77 }
	if snapshot, err := table.scan(Query{}); err != nil || snapshot.Entries[0].Start != 77 {
		t.Errorf("scan = %+v, %v; want the start that came after the exec", snapshot, err)
	}

	k.processes[0].env, k.processes[0].refusal = []string{marker.Variable + "=tree"}, syscall.EBUSY
	table.pause = func() { k.processes[0].refusal = nil }
	if snapshot, err := table.scan(Query{NeedMarker: func(Entry) bool { return true }}); err != nil || snapshot.Entries[0].Marker != "tree" {
		t.Errorf("scan = %+v, %v; want the marker that came after the exec", snapshot, err)
	}
}

func TestSysctlTableGrowsWhileRead(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k *fakeKernel) {
		fork := func() {
			k.processes = append(k.processes, fakeKinfo{pid: int64(len(k.processes) + 2), started: 1e6})
		}
		fork()
		k.before = func(name []int32, buf []byte) {
			if buf != nil && slices.Equal(name, k.dialect.all) && len(k.processes) < 10 {
				fork()
				fork()
			}
		}
		mustScanKernel(t, k, Query{})
	})
}

// The parent is listed, forks and exits before its marker is read.
func TestSysctlFindsADaemonBornDuringTheScan(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k *fakeKernel) {
		env := []string{marker.Variable + "=tree"}
		k.processes = []fakeKinfo{{pid: 10, started: 1e6, env: env}}
		k.before = func(name []int32, _ []byte) {
			if slices.Equal(name, k.dialect.environment.name(10)) {
				k.processes = []fakeKinfo{{pid: 10, started: 1e6, refusal: syscall.ESRCH}, {pid: 11, started: 2e6, env: env}}
			}
		}
		if got := mustScanKernel(t, k, Query{NeedMarker: func(Entry) bool { return true }}); got[1].Marker != "tree" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestSysctlMarksThoseBornDuringAHoldUp(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k *fakeKernel) {
		for holdUp, want := range map[time.Duration]bool{MaxAbsence / 2: false, 2 * MaxAbsence: true} {
			synctest.Test(t, func(t *testing.T) {
				k.processes = []fakeKinfo{{pid: 10, started: 1e6}}
				k.before = func(name []int32, _ []byte) {
					if slices.Equal(name, k.dialect.environment.name(10)) && k.processes[0].pid == 10 {
						time.Sleep(holdUp)
						k.processes = []fakeKinfo{{pid: 11, started: 2e6}}
					}
				}
				s, err := k.table().scan(Query{NeedMarker: func(Entry) bool { return true }})
				if got := s.Entries; len(got) != 2 || got[0].Late || got[1].Late != want {
					t.Errorf("held up for %v, got %+v, %v", holdUp, got, err)
				}
			})
		}
	})
}

func TestSysctlDescribes(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k *fakeKernel) {
		want := []string{"sh", "", "a b"}
		k.processes = []fakeKinfo{{pid: 10, started: 5, args: want, env: []string{"SECRET=1"}}}
		if args, started := k.table().commandLine(10), k.table().started(10); !slices.Equal(args, want) || started.UnixMicro() != k.bootTime+5 {
			t.Errorf("got %q, %v; want %q, %d", args, started, want, k.bootTime+5)
		}
		if args, started := k.table().commandLine(11), k.table().started(11); args != nil || !started.IsZero() {
			t.Errorf("an absent process has %q, %v", args, started)
		}
	})
}

func TestSysctlReadsMarkers(t *testing.T) {
	const assignment = marker.Variable + "="
	forEachKernel(t, func(t *testing.T, k *fakeKernel) {
		k.processes = []fakeKinfo{
			{pid: 10, started: 1e6, args: []string{"a", "", "b"}, env: []string{assignment + "first", "A=" + strings.Repeat("a", 999)}},
			{pid: 20, started: 1e6, args: []string{"grep", assignment + "argument"}, env: []string{"X" + assignment + "x"}},
			{pid: 30, started: 1e6, args: []string{"", assignment + "argument"}, env: []string{"A=1", assignment + "last"}},
			{pid: 40, started: 1e6, refusal: syscall.EPERM},
			{pid: 50, started: 1e6, args: []string{"unwanted"}, env: []string{assignment + "unwanted"}},
		}
		var got []string
		for _, e := range mustScanKernel(t, k, Query{NeedMarker: func(e Entry) bool { return e.Pid != 50 }}) {
			got = append(got, e.Marker)
		}
		if want := []string{"first", "", "last", "", ""}; !slices.Equal(got, want) {
			t.Errorf("markers %q, want %q", got, want)
		}
	})
}

func TestSysctlRefusesUnknownLayouts(t *testing.T) {
	table := sysctlTable{sysctlDialect: freebsdDialect()}
	for name, records := range map[string][]byte{
		"a partial record":       make([]byte, freebsdLayout.size+1),
		"records of other sizes": make([]byte, freebsdLayout.size),
	} {
		if _, err := table.decode(records, 0); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzSysctlAnswers(f *testing.F) {
	for system, dialect := range sysctlDialects {
		k := fakeKernel{system: system, dialect: dialect()}
		p := fakeKinfo{pid: 10, started: 1, args: []string{"a"}, env: []string{marker.Variable + "=x"}}
		f.Add(k.record(p), k.strings(p, p.env))
	}
	f.Fuzz(func(t *testing.T, records, environment []byte) {
		for system, dialect := range sysctlDialects {
			table := sysctlTable{sysctlDialect: dialect(), pause: func() {}}
			table.sysctl = func(name []int32, buf []byte) (int, error) {
				value := environment
				if slices.Equal(name, table.all) || slices.Equal(name, table.one(10)) {
					value = records
				}
				copy(buf, value)
				return len(value), nil
			}
			snapshot, _ := table.scan(Query{NeedMarker: func(Entry) bool { return true }})
			table.commandLine(10)
			table.started(10)
			for _, e := range snapshot.Entries {
				if e.Marker != "" && !strings.Contains(string(environment), marker.Variable+"="+e.Marker+"\x00") {
					t.Errorf("%s: marker %q is not in the environment", system, e.Marker)
				}
				if strings.Contains(e.Name, "\x00") {
					t.Errorf("%s: name %q", system, e.Name)
				}
			}
		}
	})
}
