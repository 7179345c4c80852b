package stop

import (
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestLadderPassesOverRungsWithNoTime(t *testing.T) {
	for ladder, want := range map[Ladder][]Rung{
		{}:                    {Kill},
		{Grace: ms}:           {Ask, Kill},
		{Wait: ms}:            {Wait, Kill},
		{Wait: ms, Grace: ms}: {Wait, Ask, Kill},
	} {
		var got []Rung
		for r := Running; r != Kill; {
			r, _ = ladder.Next(r)
			got = append(got, r)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v has the rungs %v, want %v", ladder, got, want)
		}
	}
}

func TestWhenLeftoversAreStopped(t *testing.T) {
	exited := time.Unix(1000, 0)
	type leftovers struct{ works, holds, answers time.Duration } // for so long after the exit
	for name, c := range map[string]struct {
		Settling
		leftovers
		asked bool // at the exit
		want  time.Duration
	}{
		"idle":                      {want: time.Second},
		"a second after their work": {leftovers: leftovers{works: 5050 * ms}, want: 6 * time.Second},
		"working for ever":          {leftovers: leftovers{works: Forever}, want: 30 * time.Second},
		"an exact time":             {Settling: Settling{Exact: 250 * ms}, leftovers: leftovers{works: Forever}, want: 250 * ms},
		"no time":                   {Settling: Settling{Exact: -1}, leftovers: leftovers{works: Forever}},
		"working in a grace":        {Settling: Settling{Grace: Grace}, leftovers: leftovers{works: Forever}, asked: true, want: 5 * time.Second},
		"answering in a grace":      {Settling: Settling{Grace: Grace}, leftovers: leftovers{answers: Forever}, asked: true, want: 5900 * ms},
		"idle in a grace":           {Settling: Settling{Grace: Grace}, asked: true, want: time.Second},
		"holding the output":        {Settling: Settling{IfHolding: 3 * time.Second}, leftovers: leftovers{holds: Forever}, want: 3 * time.Second},
		"holding, with less time":   {Settling: Settling{Exact: time.Hour, IfHolding: 10 * ms}, leftovers: leftovers{holds: Forever}, want: 10 * ms},
		"holding no more":           {Settling: Settling{Exact: ms, IfHolding: time.Hour}, leftovers: leftovers{holds: 450 * ms}, want: 501 * ms},
	} {
		c.Exited = exited
		var waited time.Duration
		for pause := c.First(); pause > 0; {
			waited += pause
			look := Look{At: exited.Add(waited), Working: waited < c.works, Holding: waited < c.holds, Answering: waited < c.answers}
			if c.asked {
				look.Asked = exited
			}
			pause = c.After(look)
		}
		if waited != c.want {
			t.Errorf("%s: stopped after %v, want %v", name, waited, c.want)
		}
	}
}

func TestFateChangesTheLadder(t *testing.T) {
	usual := Ladder{Wait: time.Second, Grace: Grace}
	for _, c := range []struct {
		Fate
		interrupted bool
		want        Ladder
	}{
		{want: usual},
		{Fate: Fate{Working: ms}, want: usual},
		{Fate: Fate{Working: time.Minute}, want: Ladder{time.Minute, Grace}},
		{Fate: Fate{Working: time.Minute, Allowed: ms}, want: Ladder{Wait: ms}},
		{Fate: Fate{Interrupted: time.Minute}, want: usual},
		{Fate: Fate{Interrupted: time.Minute}, interrupted: true, want: Ladder{time.Minute, Grace}},
	} {
		if got := c.Ladder(usual, func() bool { return c.interrupted }); got != c.want {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}
