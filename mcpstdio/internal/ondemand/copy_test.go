package ondemand

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

func TestOnlyAnUncalledCopyStopsByDefault(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		c := r.records()
		time.Sleep(unusedLife / 2)
		r.asks("3", ping, "{}")
		c.answers(c.gets(ping), "{}")
		c.endsIn(unusedLife / 2)

		c = r.wakes("4", tools)
		c.answers("4", "{}")
		c.endsIn(forEver)
	})
}

func TestADiscoveryThatIsIgnoredKeepsNoCopy(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		r.asks("0", discover, modern)
		r.asks("1", initialize, hello)
		c := r.starts()
		c.answers("1", welcome)
		c.endsIn(unusedLife)
	})
}

func TestWhatKeepsACopyFromIdling(t *testing.T) {
	const idle = 5 * time.Minute
	call := func(r *rig, c *fakeCopy, method, params, result string) {
		r.asks("5", method, params)
		c.answers("5", result)
	}
	for name, steps := range map[string][]func(*rig, *fakeCopy){
		"a request of the host's": {
			func(r *rig, _ *fakeCopy) { r.asks("5", "tools/call", "{}") },
			func(r *rig, _ *fakeCopy) { r.says(cancelled, `{"requestId":5}`) },
		},
		"a request of the server's": {
			func(_ *rig, c *fakeCopy) { c.asks("0", "elicitation/create", "{}") },
			func(r *rig, _ *fakeCopy) { r.answers("0", "{}") },
		},
		"input that is required": {
			func(r *rig, c *fakeCopy) { call(r, c, "tools/call", "{}", `{"resultType":"input_required"}`) },
			func(r *rig, c *fakeCopy) { call(r, c, "tools/call", `{"inputResponses":{}}`, "{}") },
		},
		"a subscription": {
			func(r *rig, c *fakeCopy) { call(r, c, subscribe, `{"uri":"a"}`, "{}") },
			func(r *rig, c *fakeCopy) { call(r, c, unsubscribe, `{"uri":"a"}`, "{}") },
		},
		"listening for a resource": {
			func(r *rig, c *fakeCopy) {
				r.asks("5", listen, `{"notifications":{"resourceSubscriptions":["a"]}}`)
				c.acknowledges("5")
			},
			func(r *rig, _ *fakeCopy) { r.says(cancelled, `{"requestId":5}`) },
		},
		"an older task": {
			func(r *rig, c *fakeCopy) { call(r, c, "tools/call", "{}", `{"task":{"taskId":"t"}}`) },
			func(r *rig, c *fakeCopy) {
				call(r, c, "tasks/get", `{"taskId":"t"}`, `{"taskId":"t","status":"completed"}`)
			},
			func(r *rig, c *fakeCopy) { call(r, c, "tasks/result", `{"taskId":"t"}`, "{}") },
		},
		"a newer task": {
			func(r *rig, c *fakeCopy) { call(r, c, "tools/call", "{}", `{"resultType":"task","taskId":"t"}`) },
			func(r *rig, c *fakeCopy) {
				call(r, c, "tasks/get", `{"taskId":"t"}`, `{"taskId":"t","status":"completed","result":{}}`)
			},
		},
		"a task that fails": {
			func(r *rig, c *fakeCopy) { call(r, c, "tools/call", "{}", `{"task":{"taskId":"t"}}`) },
			func(_ *rig, c *fakeCopy) { c.says("notifications/tasks/status", `{"taskId":"t","status":"failed"}`) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			sessions(t, func(_ *testing.T, open opener) {
				r := open(idle)
				c := r.records()
				call(r, c, "tools/call", "{}", `{"structuredContent":{"taskId":"not one"}}`)
				for _, step := range steps[:len(steps)-1] {
					step(r, c)
					c.endsIn(forEver)
				}
				steps[len(steps)-1](r, c)
				c.endsIn(idle)
			})
		})
	}
}

func TestAHostThatBeginsWithACallHasItsServerProbed(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		r := open(time.Minute)
		r.asks("1", "tools/call", modern)
		c := r.starts()
		c.set(func() { c.processes = []int{1, 2} }) // the launcher's child
		c.answers(c.gets(discover), "{}")
		c.answers(c.gets("tools/call"), "{}")
		r.gets(`"id":1`)
		c.endsIn(time.Minute)
	})
}

func TestListeningOutlastsACopy(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		first := open(0)
		first.asks("1", listen, listening)
		first.starts().acknowledges("1")

		r := open(time.Minute)
		r.asks(`"l"`, listen, listening)
		r.gets(`subscriptionId":"l"`)
		r.sleeps()
		for _, id := range []jsonrpc.ID{"2", "3"} {
			r.asks(id, "tools/call", modern)
			c := r.starts()
			c.set(func() { c.lingers = true })
			c.acknowledges(c.gets(listen))
			c.answers(c.gets("tools/call"), "{}")
			time.Sleep(time.Minute + time.Second)
			c.answers(`"l"`, "{}") // on its way out
			c.exit(io.EOF)
			r.gets(`"id":` + string(id))
		}
	})
}

func TestANewCopyGetsTheSetupAndNoCall(t *testing.T) {
	sessions(t, func(t *testing.T, open opener) {
		r := open(0)
		c := r.records()
		for _, request := range [][2]string{{setLevel, `{"level":"info"}`}, {subscribe, `{"uri":"kept"}`}, {subscribe, `{"uri":"a"}`}, {unsubscribe, `{"uri":"a"}`}} {
			r.asks("3", request[0], request[1])
			c.answers(c.gets(request[0]), "{}")
		}
		r.take()
		r.asks("4", "tools/call", "{}")
		c.asks("0", "elicitation/create", "{}")
		c.crashes()
		r.gets("elicitation/create", `"id":4,"error":{"code":-32603,"message":"the request got no answer, and may have run: it crashed"`, `"requestId":0`)

		r.asks("5", "tools/call", "{}")
		time.Sleep(time.Second)
		c = r.starts()
		c.answers(c.gets(initialize), welcome)
		c.gets(initialized, `"info"`, `"kept"`, "tools/list")
		time.Sleep(compareWait)
		c.gets(`"id":5`)

		c.asks("0", "sampling/createMessage", "{}")
		id := r.gets("sampling/createMessage")
		r.answers("0", `{"for":"the dead"}`)
		r.answers(id, `{"for":"the living"}`)
		if c.gets("the living") != "0" {
			t.Error("the copy's id was not restored")
		}
		c.asks("1", "sampling/createMessage", "{}")
		id = r.gets("sampling/createMessage")
		c.says(cancelled, `{"requestId":1}`)
		r.gets(`"requestId":` + string(id))
	})
}

func TestStartsBackOff(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		startsAfter := func(delay time.Duration) *fakeCopy {
			r.asks("3", "tools/call", "{}")
			time.Sleep(delay - 1)
			r.sleeps()
			time.Sleep(time.Nanosecond)
			return r.starts()
		}
		r.asks("3", "tools/call", "{}")
		c := r.starts()
		for _, delay := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			c.crashes()
			r.gets("did not run: the server did not start: it crashed")
			c = startsAfter(delay)
		}
		c.answers(c.gets(initialize), welcome)
		c.answers(c.gets(initialized, "tools/list"), tools)
		c.answers("3", "{}")
		c.crashes()
		startsAfter(time.Second)
	})
}

func TestACopyThatNeverAnswersIsGivenUp(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.asks("3", "tools/call", "{}")
		c := r.starts()
		r.asks("4", ping, "{}")
		r.gets(`"id":4`)
		c.endsIn(startLimit)
		r.gets("did not answer within 2m")
	})
}

func TestACallThatIsCancelledInTimeNeverRuns(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.asks("3", "tools/call", "{}")
		r.says(cancelled, `{"requestId":3}`)
		c := r.starts()
		c.answers(c.gets(initialize), welcome)
		c.answers(c.gets(initialized, "tools/list"), tools)
		c.endsIn(unusedLife)
		c.gets()
		r.gets()
	})
}

func TestBatchesAndOtherLinesPass(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":3,"method":"a"},{"jsonrpc":"2.0","id":4,"method":"ping"}]`
	const answers = `[{"jsonrpc":"2.0","id":3,"result":1},{"jsonrpc":"2.0","id":4,"result":{}}]`
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		c := r.records()
		r.write([]byte("\ufeff" + batch + "\r\n\nnot JSON"))
		c.gets(batch, "not JSON")
		c.write([]byte(answers))
		r.gets(answers)
		r.write([]byte(batch))
		c.crashes()
		r.gets("may have run", "may have run")
	})
}

func TestLimits(t *testing.T) {
	sessions(t, func(t *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		large := `{"a":"` + strings.Repeat("x", 600<<10) + `"}`
		for _, id := range []jsonrpc.ID{"3", "4", "5"} {
			r.asks(id, "tools/call", large)
		}
		r.gets(`"id":5,"error":{"code":-32603,"message":"the request did not run`)
		r.starts().crashes()
		r.take()
		if _, err := io.WriteString(r.session, large+large); err == nil {
			t.Error("an endless line was taken")
		}
		r.gets("longer than 1048576 bytes")
	})
}

func TestDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{Identity: func() record.Server { return "" }, Records: record.Folder{Path: t.TempDir()}, Limit: 1 << 20})
		began := time.Now()
		time.AfterFunc(time.Second, func() { _ = s.SetReadDeadline(time.Now().Add(time.Second)) })
		if _, err := s.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) != 2*time.Second {
			t.Errorf("Read gave %v after %v", err, time.Since(began))
		}

		// Nobody reads the answers.
		pings := strings.Repeat(string(jsonrpc.Request("1", ping, "{}"))+"\n", 5000)
		_ = s.SetWriteDeadline(time.Now().Add(time.Second))
		n, err := io.WriteString(s, pings)
		if !errors.Is(err, os.ErrDeadlineExceeded) || n == 0 || n == len(pings) {
			t.Errorf("Write gave %d, %v", n, err)
		}
		_ = s.SetWriteDeadline(time.Time{})
		time.AfterFunc(time.Second, s.CloseWrite)
		if _, err := io.WriteString(s, pings[n:]); !errors.Is(err, os.ErrClosed) {
			t.Errorf("Write gave %v", err)
		}
	})
}

func TestAGainedProcessKeepsOnlyACopyThatWasCalled(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		r := open(time.Second)
		c := r.records()
		c.set(func() { c.processes = []int{1, 2} })
		time.Sleep(unusedLife - time.Second)
		r.asks("3", "tools/call", "{}")
		c.answers(c.gets("tools/call"), "{}")
		c.endsIn(forEver)

		r = open(0)
		r.asks("1", discover, modern)
		c = r.starts()
		c.answers("1", "{}")
		c.set(func() { c.processes = []int{1, 2} })
		c.endsIn(unusedLife)
	})
}
