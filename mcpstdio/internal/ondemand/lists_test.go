package ondemand

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

type opener = func(idle time.Duration) *rig

func TestARecordAnswersWhatItCan(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.asks("3", ping, "{}")
		r.asks("4", setLevel, `{"level":"debug"}`)
		r.says("notifications/custom", "{}")
		r.gets(`"id":3,"result":{}`, `"id":4,"result":{}`)
		r.sleeps()

		r.asks("5", "prompts/list", "{}")
		c := r.starts()
		c.answers(c.gets(`"params":`+hello), welcome)
		got := c.take()
		for i, want := range []string{initialized, `"debug"`, "tools/list", "notifications/custom", `"id":5`} {
			if len(got) != 5 || !strings.Contains(got[i], want) {
				r.t.Fatalf("the copy got %q", got)
			}
		}
	})
}

func TestAnotherClientHasAnotherRecord(t *testing.T) {
	for params, starts := range map[string]bool{
		`{ "capabilities":{}, "protocolVersion":"2025-11-25"}`:                           false,
		`{"protocolVersion":"2025-06-18","capabilities":{}}`:                             true,
		`{"protocolVersion":"2025-11-25","capabilities":{"roots":{}}}`:                   true,
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"new"}}`: true,
	} {
		sessions(t, func(_ *testing.T, open opener) {
			open(0).records()
			r := open(0)
			r.asks("1", initialize, params)
			if r.asks("2", "tools/list", "{}"); starts {
				r.starts().gets(params, "tools/list")
				r.gets()
			} else {
				r.gets(welcome, tools)
			}
		})
	}
}

func TestWhichAnswersLast(t *testing.T) {
	for _, c := range []struct {
		method, field, value string
		life                 time.Duration
	}{
		{"tools/list", "result", `{"tools":[],"ttlMs":0}`, record.MaxAge},
		{"tools/list", "result", `{"tools":[],"ttlMs":5000}`, 5 * time.Second},
		{"tools/list", "result", `{"tools":[],"ttlMs":1e18}`, record.MaxAge},
		{"tools/list", "result", `{"resultType":"input_required"}`, 0},
		{"prompts/list", "error", `{"code":-32601}`, record.MaxAge},
		{"prompts/list", "error", `{"code":-32603}`, 0},
		{discover, "error", `{"code":-32022}`, record.MaxAge},
	} {
		sessions(t, func(_ *testing.T, open opener) {
			first := open(0)
			first.asks("1", c.method, modern)
			first.starts().write(jsonrpc.Answer("1", c.field, c.value))
			r := open(0)
			if c.life > 0 {
				time.Sleep(c.life - 1)
				r.asks("1", c.method, modern)
				r.gets(c.value)
				time.Sleep(time.Nanosecond)
			}
			r.asks("2", c.method, modern)
			r.starts()
		})
	}
}

func TestEachStartCompares(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.wakes("3", `{"ttlMs":0,"tools":[{"n":1.50,"name":"\u003ca>"}]}`)
		r.gets()

		r = open(0).recalls(`{"ttlMs"`)
		r.wakes("3", others)
		r.gets(toolsChanged)
		open(0).recalls(others)
	})
}

func TestAListThatTheHostDidNotAskForIsRenewed(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0)
		r.asks("1", initialize, hello)
		r.says(initialized, "{}")
		r.wakes("2", others)
		r.gets(welcome)
		open(0).recalls(others)
	})
}

func TestPagesAreRecordedAndCompared(t *testing.T) {
	const page = `{"tools":[],"nextCursor":"next"}`
	sessions(t, func(_ *testing.T, open opener) {
		first, r := open(0), open(0)
		first.asks("1", "tools/list", modern)
		c := first.starts()
		c.answers(c.gets("tools/list"), page)
		first.asks("2", "tools/list", `{"cursor":"next",`+meta+`}`)
		c.answers(c.gets("next"), tools)

		r.asks("1", listen, listening)
		c = r.starts()
		c.gets("tools/list", listen)
		c.acknowledges("1")
		c.answers(jsonrpc.ID(strconv.Itoa(r.session.lastID)), page)
		c.answers(c.gets("next"), tools)
		r.gets(acknowledged)
		c.crashes()
		r.asks("2", "tools/list", modern)
		r.asks("3", "tools/list", `{"cursor":"next",`+meta+`}`)
		r.gets(page, tools)

		time.Sleep(time.Second)
		r.asks("4", "tools/call", modern)
		c = r.starts()
		list := c.gets(listen, "tools/list")
		c.acknowledges("1")
		c.answers(list, page)
		c.answers(c.gets("next"), others)
		c.gets("tools/call")
		r.gets(toolsChanged + `","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1}}`)
	})
}

func (c *fakeCopy) acknowledges(id jsonrpc.ID) {
	c.write(onSubscription(id, acknowledged, `{"notifications":{"toolsListChanged":true}}`))
}

func TestAChangeAtEveryStartIsHidden(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		first := open(0)
		c := first.records()
		c.says(toolsChanged, "{}")
		c.answers(c.gets("tools/list"), others)
		first.gets(toolsChanged)

		r := open(0).recalls(others)
		r.asks("3", "tools/call", "{}")
		c = r.starts()
		c.answers(c.gets(initialize), welcome)
		list := c.gets(initialized, "tools/list")
		c.says(toolsChanged, "{}")
		c.answers(list, others)
		c.answers(c.gets("tools/list"), others)
		c.gets("tools/call")
		r.gets()
	})
}

func TestAListThatNeverSettlesIsNotRecorded(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		c := r.records()
		for range maxRelists {
			c.says(toolsChanged, "{}")
			c.answers(c.gets("tools/list"), tools)
		}
		c.says(toolsChanged, "{}")
		c.gets()
		r.gets(toolsChanged)
		open(0).records()
	})
}

// The change may end with the copy, or last, or be only a late part of every start.
func TestAListThatChangesAfterACallIsAskedOfANewCopy(t *testing.T) {
	for name, after := range map[string]func(*rig, *fakeCopy, string){
		"notified": func(r *rig, c *fakeCopy, list string) {
			c.says(toolsChanged, "{}")
			c.answers(c.gets("tools/list"), list)
			r.gets(toolsChanged)
		},
		"listed": func(r *rig, c *fakeCopy, list string) {
			r.asks("4", "tools/list", "{}")
			c.answers(c.gets("tools/list"), list)
			r.gets(list)
		},
	} {
		t.Run(name, func(t *testing.T) {
			sessions(t, func(_ *testing.T, open opener) {
				open(0).records()
				r := open(0).recalls(tools)
				c := r.wakes("3", tools)
				after(r, c, tools)
				open(0).recalls(tools)
				after(r, c, others)
				open(0).records()
			})
		})
	}
}

func TestReloadHasTheHostListAgain(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.wakes("3", tools).crashes()
		r.take()
		r.session.Reload()
		r.gets(toolsChanged)
		r.sleeps()
		r.asks("4", "tools/list", "{}")
		r.starts() // with no back-off
	})
}

func TestReloadOutdatesAListThatIsOnItsWay(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		r.asks("1", initialize, hello)
		r.starts().answers("1", welcome)
		r.asks("2", "tools/list", "{}")
		r.session.Reload()
		r.gets(welcome, toolsChanged, `"id":2`)
	})
}

func TestAListDoesNotOvertakeACall(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.asks("3", "tools/call", "{}")
		r.asks("4", "tools/list", "{}")
		r.gets()
		c := r.starts()
		c.answers(c.gets(initialize), welcome)
		c.answers(c.gets(initialized, "tools/list"), tools)
		c.gets(`"id":3`, `"id":4`)
	})
}

func TestHalfAListIsNeitherGivenNorCompleted(t *testing.T) {
	const page = `{"tools":[],"nextCursor":"next"}`
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		r.asks("1", "tools/list", modern)
		c := r.starts()
		c.answers("1", page)
		c.endsIn(unusedLife)
		r.asks("2", "tools/list", modern)
		c = r.starts()
		c.gets("tools/list", `"id":2`)
		c.answers(jsonrpc.ID(strconv.Itoa(r.session.lastID)), page)
		c.gets()
	})
}

func TestTheFirstCallWaitsForTheRoots(t *testing.T) {
	const rooted = `{"capabilities":{"roots":{}}}`
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		r.asks("1", initialize, rooted)
		c := r.starts()
		c.answers("1", welcome)
		r.says(initialized, "{}")
		c.endsIn(unusedLife)
		r.take()

		r.asks("2", "tools/call", "{}")
		c = r.starts()
		c.answers(c.gets(initialize), welcome)
		time.Sleep(rootsWait - 1)
		c.asks("0", listRoots, "{}")
		time.Sleep(time.Second)
		r.answers(r.gets(listRoots), `{"roots":[]}`)
		time.Sleep(rootsWait - 1)
		c.gets(initialized, `{"roots":[]}`)
		time.Sleep(time.Nanosecond)
		c.gets("tools/call")
	})
}

func TestDiscoveryIsRefusedForGoodOnlyByAnOlderServer(t *testing.T) {
	for name, takesIt := range map[string]func(*fakeCopy){
		"with any code": func(c *fakeCopy) { c.refuses("0", -32603) },
		"with silence":  func(*fakeCopy) {},
		"by crashing":   (*fakeCopy).crashes,
	} {
		t.Run(name, func(t *testing.T) {
			sessions(t, func(_ *testing.T, open opener) {
				var r *rig
				var c *fakeCopy
				for range 2 {
					r = open(0)
					r.asks("0", discover, modern)
					c = r.starts()
					takesIt(c)
				}
				r.asks("1", initialize, hello)
				if time.Sleep(time.Second); name == "by crashing" {
					c = r.starts()
				}
				c.answers("1", welcome)

				r = open(0)
				r.asks("0", discover, modern)
				r.gets(`"error"`)
				r.asks("1", initialize, `{"another":"client"}`)
				r.starts().gets(initialize)
			})
		})
	}
}

func TestASlowListHoldsUpACallOnlyBriefly(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		open(0).records()
		r := open(0).recalls(tools)
		r.asks("3", "tools/call", "{}")
		c := r.starts()
		c.answers(c.gets(initialize), welcome)
		list := c.gets(initialized, "tools/list")
		time.Sleep(compareWait - 1)
		c.gets()
		time.Sleep(time.Nanosecond)
		c.gets("tools/call")
		c.answers(list, others)
		r.gets(toolsChanged)
	})
}

func TestAListMayDependOnTheRoots(t *testing.T) {
	const here, there = `{"roots":[{"uri":"file:///a"}]}`, `{"roots":[]}`
	sessions(t, func(_ *testing.T, open opener) {
		r := open(0)
		c := r.records()
		c.asks("0", listRoots, "{}")
		r.answers(r.gets(listRoots), here)
		c.says(toolsChanged, "{}")
		c.answers(c.gets(here, "tools/list"), others)

		for _, roots := range []string{here, there} {
			r = open(0)
			r.asks("1", initialize, hello)
			r.asks("2", "tools/list", "{}")
			if r.answers(r.gets(welcome, listRoots), roots); roots == here {
				r.gets(others)
				r.says(rootsChanged, "{}")
				r.gets(toolsChanged)
				r.sleeps()
			} else {
				r.gets()
				r.starts()
			}
		}

		r = open(0)
		r.asks("1", initialize, hello)
		r.asks("2", "tools/list", "{}")
		r.sleeps()
		time.Sleep(compareWait) // with no answer
		r.starts()
	})
}

func TestAnOlderServerRefusesDiscoveryOnce(t *testing.T) {
	sessions(t, func(_ *testing.T, open opener) {
		first := open(0)
		first.asks("0", discover, modern)
		c := first.starts()
		c.refuses("0", methodNotFound)
		first.asks("1", initialize, hello)
		c.answers("1", welcome)
		first.asks("2", "tools/list", "{}")
		c.answers("2", tools)

		r := open(0)
		r.asks("9", discover, modern)
		r.gets(`"id":9,"error":{"code":-32601`)

		// Now the server has dropped the older protocol.
		r.recalls(tools).asks("3", "tools/call", "{}")
		c = r.starts()
		c.refuses(c.gets(initialize), -32022)
		r.gets("did not run: the server did not start: it refused the handshake")
		r = open(0)
		r.asks("0", discover, modern)
		r.starts()
	})
}
