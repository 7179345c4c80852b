package ondemand

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/testkit/mcpfake"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
)

// A world runs copies that serve by themselves, and notes what they do.
type world struct {
	mu     sync.Mutex
	copy   *fakeCopy
	broken bool
	runs   map[string]int // by the call's id
}

func (w *world) with(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) start(t *testing.T) (Copy, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.copy != nil && !wait.Closed(w.copy.done) {
		t.Error("two copies run at once")
	}
	if w.broken {
		return nil, errors.New("it is broken")
	}
	c := newFakeCopy(t)
	w.copy = c
	sleep := func(d time.Duration) { wait.AtMost(d, c.done) }
	go func() {
		sleep(time.Second)
		mcpfake.Server{
			Tools: func() string { return "a" },
			Received: func(m mcpfake.Message) {
				if m.Method == "tools/call" {
					w.with(func() { w.runs[string(m.ID)]++ })
				}
			},
			Call: func(tool string) string {
				d, _ := time.ParseDuration(tool)
				sleep(d)
				return tool
			},
		}.Serve(&c.stdin, &c.stdout)
		sleep(time.Second)
		c.exit(io.EOF)
	}()
	return c, nil
}

// Whatever happens, each request gets one answer and no call runs twice. One that was cancelled
// is owed none. What an error says of a call is true.
func TestAnySequence(t *testing.T) {
	records := t.TempDir()
	for seed := range uint64(120) {
		synctest.Test(t, func(t *testing.T) {
			random, w, r := rand.New(rand.NewPCG(seed, 0)), &world{runs: map[string]int{}}, &rig{}
			r.connect(t, records, 3*time.Second, func() (Copy, error) { return w.start(t) })
			owed := map[string]bool{}
			ask := func(method, params string) {
				id := strconv.Itoa(len(owed))
				owed[id] = true
				_, _ = r.session.Write(append(jsonrpc.Request(jsonrpc.ID(id), method, params), '\n')) // with no wait, so that events race
			}
			common := `"_meta":{}`
			if seed%2 == 0 {
				ask(initialize, hello)
				r.says(initialized, "{}")
			} else {
				common = meta
				ask(discover, modern)
				r.asks(`"listen"`, listen, listening)
			}
			for range 60 {
				switch n := random.IntN(20); {
				case n < 6:
					ask("tools/call", fmt.Sprintf(`{"name":"%ds",%s}`, random.IntN(3)*random.IntN(3), common))
				case n < 9:
					ask([]string{"tools/list", "prompts/list", ping}[n-6], "{"+common+"}")
				case n < 11:
					id := strconv.Itoa(max(len(owed)-1-random.IntN(3), 0))
					owed[id] = false
					r.says(cancelled, `{"requestId":`+id+`}`)
				case n < 13:
					w.with(func() {
						if w.copy != nil {
							w.copy.exit(errors.New("it crashed"))
						}
					})
				case n < 14:
					r.session.Reload()
				case n < 15:
					w.with(func() { w.broken = !w.broken && random.IntN(2) == 0 })
				default:
					time.Sleep(time.Duration(random.IntN(6)) * time.Second)
				}
			}
			if seed%3 == 0 {
				r.closes()
			}
			time.Sleep(time.Minute)

			answers := map[string]int{}
			for _, line := range r.take() {
				m := mcpfake.Parse(line)
				id := string(m.ID)
				if m.Method != "" || id == `"listen"` {
					continue
				}
				answers[id]++
				if _, ours := owed[id]; !ours || strings.Contains(m.Error.Message, "did not run") && w.runs[id] > 0 {
					t.Errorf("seed %d: got %s", seed, line)
				}
			}
			for id, isOwed := range owed {
				if answers[id] > 1 || isOwed && answers[id] == 0 || w.runs[id] > 1 {
					t.Errorf("seed %d: request %s ran %d times, and has %d answers", seed, id, w.runs[id], answers[id])
				}
			}
			if w.copy != nil && !wait.Closed(w.copy.done) {
				t.Errorf("seed %d: a copy is still running", seed)
			}
		})
	}
}
