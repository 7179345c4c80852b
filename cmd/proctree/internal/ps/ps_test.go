package ps

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/run"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
)

func TestMain(m *testing.M) { cmdtest.Main(m, Command(), run.Command()) }

func list(t *testing.T, args ...string) (pids []int, rows []row) {
	t.Helper()
	got := cmdtest.Run(t, append([]string{"ps", "--json"}, args...)...)
	got.Expect(t, 0, "^$")
	var l listing
	if err := json.Unmarshal([]byte(got.Stdout), &l); err != nil {
		t.Fatal(err)
	}
	for _, r := range l.Processes {
		pids = append(pids, r.Pid)
	}
	return pids, l.Processes
}

func TestTheTreeOfAPort(t *testing.T) {
	t.Parallel()
	const size = 32 << 20
	board, file := fixture.NewBoard(t), filepath.Join(t.TempDir(), "address")
	cmd := fixture.Command(fixture.Note("\x1b[2J"), fixture.Listen(file), fixture.Allocate(size), fixture.Burn(50*time.Millisecond), fixture.Do(fixture.ShapeNumber(4).Steps(board)...))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go cmd.Wait() //nolint:errcheck // the board is swept
	want := []int{board.Await(t, fixture.MarkRoot).Pid, board.Await(t, "child").Pid, board.Await(t, "grandchild").Pid}
	address, _ := os.ReadFile(file)
	port := netip.MustParseAddrPort(string(address)).Port()

	pids, rows := list(t, "--port", fmt.Sprint(port))
	if !slices.Equal(pids, want) {
		t.Fatalf("got %v, want %v", pids, want)
	}
	if root := rows[0]; !slices.Equal(root.Ports, []uint16{port}) || !slices.Equal(root.Bound, []binding{{port, "tcp"}}) || root.AgeSeconds == nil || root.MemoryBytes != nil && *root.MemoryBytes < size {
		t.Errorf("the root is %+v", root)
	}
	if runtime.GOOS == "linux" && (rows[0].MemoryBytes == nil || rows[0].CPUSeconds == nil) {
		t.Errorf("the root has no usage: %+v", rows[0])
	}
	table := cmdtest.Run(t, "ps", strconv.Itoa(want[0])).Stdout
	pattern := fmt.Sprintf(`^PID +AGE +MEMORY +CPU +PORTS +COMMAND\n%d .* %d .*\n%d .* -  +└─ .*\n%d .* -     +└─ .*\n$`, want[0], port, want[1], want[2])
	if !regexp.MustCompile(pattern).MatchString(table) || strings.Contains(table, "\x1b") {
		t.Errorf("got:\n%s", table)
	}
}

func TestEveryPortIsShown(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	var flags []string
	var want []int
	for _, name := range []string{"a", "b"} {
		file := filepath.Join(t.TempDir(), "address")
		cmd := fixture.Command(fixture.Listen(file), board.Mark(name), fixture.Hang())
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go cmd.Wait() //nolint:errcheck // the board is swept
		want = append(want, board.Await(t, name).Pid)
		address, _ := os.ReadFile(file)
		flags = append(flags, "--port", fmt.Sprint(netip.MustParseAddrPort(string(address)).Port()))
	}
	if pids, _ := list(t, flags...); !slices.Equal(pids, want) {
		t.Errorf("got %v, want %v", pids, want)
	}
}

func TestAUDPPortAndAFreeOne(t *testing.T) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0") // not in parallel: another's fork would hold it for a moment
	testenv.Need(t, "udp", err)
	defer socket.Close()
	port := socket.LocalAddr().(*net.UDPAddr).AddrPort().Port()
	_, rows := list(t, "--port", fmt.Sprint(port))
	if !slices.ContainsFunc(rows, func(r row) bool {
		return r.Pid == os.Getpid() && len(r.Ports) == 0 && portList(r.Bound) == fmt.Sprint(port, "/udp")
	}) {
		t.Errorf("got %+v", rows)
	}
	const unassigned = "4"
	cmdtest.Run(t, "ps", "--port", fmt.Sprint(port), unassigned).Expect(t, 0, "^proctree: port 4 is free\n$")
	cmdtest.Run(t, "ps", "--port", unassigned).Expect(t, cmdline.ExitFailure, "^proctree: port 4 is free\n$")
}

func TestARunIsShownWithItsDaemonAndWithoutItsNeighbours(t *testing.T) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			var want [2][]int
			for i := range want {
				board := fixture.NewBoard(t)
				cmd := cmdtest.Command(t, cmdtest.RunArgs("--backend "+d.Name(), fixture.ShapeNumber(5).Steps(board)...)...)
				wait := cmdtest.Start(t, cmd)
				defer func() {
					_ = board.Await(t, fixture.MarkRoot).Kill()
					_ = board.Await(t, "daemon").Kill()
					wait()
				}()
				want[i] = []int{cmd.Process.Pid, board.Await(t, fixture.MarkRoot).Pid, board.Await(t, "daemon").Pid}
			}
			got, _ := list(t, strconv.Itoa(want[0][0]))
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want[0]))) {
				t.Errorf("got %v, want %v", got, want[0])
			}
		})
	}
}

func TestFit(t *testing.T) {
	for line, want := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "ab日本": "ab日…", "a日本x": "a日…", "a日本": "a日本"} {
		if got := fit(line, 5); got != want {
			t.Errorf("fit(%q, 5) = %q, want %q", line, got, want)
		}
	}
}
