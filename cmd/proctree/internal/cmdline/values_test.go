package cmdline

import (
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q gives %v, want an error", text, got)
		}
	}
}

func TestParseDuration(t *testing.T) {
	checkParser(t, parseDuration, map[string]time.Duration{
		"90s": 90 * time.Second, "1m30s": 90 * time.Second, "1.5": 1500 * time.Millisecond, "2m": 2 * time.Minute,
		".5h": 30 * time.Minute, "1d": 24 * time.Hour, "250ms": 250 * time.Millisecond, "1e2": 100 * time.Second,
		"0": 0, "0ms": 0, "1e-20": 1, "inf": math.MaxInt64, "999999999d": math.MaxInt64,
	}, "", "s", "-1", "-1s", "nan", "1ss", "1 s", "1w", "1d2h")
}

func TestParseSize(t *testing.T) {
	checkParser(t, ParseSize, map[string]int64{
		"1": 1, "100B": 100, "4k": 4096, "512M": 512 << 20, "1GiB": 1 << 30, "1.5g": 3 << 29, "2MB": 2e6,
	}, "", "M", "0", "0.1", "-1M", "1X", "1iB", "1e3", "1.2.3", "9999999T")
}

func TestParseSignal(t *testing.T) {
	checkParser(t, ParseSignal, map[string]os.Signal{
		"TERM": syscall.SIGTERM, "SIGTERM": syscall.SIGTERM, "15": syscall.SIGTERM, "quit": syscall.SIGQUIT,
	}, "", "SIG", "0", "-9", "999", "SIGSIGTERM", "TERMINATE")
}

func TestAddGuarantees(t *testing.T) {
	parse := func(list string) (proctree.Guarantees, error) {
		return AddGuarantees(proctree.Guarantees{Tracked: true}, list)
	}
	checkParser(t, parse, map[string]proctree.Guarantees{
		"graceful":                 {Tracked: true, Graceful: true},
		"contained,dies-with-host": {Tracked: true, Contained: true, DiesWithHost: true},
		"DiesWithHost":             {Tracked: true, DiesWithHost: true},
	}, "", "graceful,", "fast")
}

// What a parser accepts is in range, and means the same when written out again.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1m30s", "1.5", "2d", "1e400", "512M", "1GiB", "SIGTERM", "15", "graceful,tracked"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseDuration(text); err == nil {
			checkParser(t, parseDuration, map[string]time.Duration{d.String(): d})
		}
		if size, err := ParseSize(text); err == nil {
			checkParser(t, ParseSize, map[string]int64{strconv.FormatInt(size, 10): size})
		}
		if count, err := ParseCount(text); err == nil {
			checkParser(t, ParseCount, map[string]int{strconv.Itoa(count): count})
		}
		if cpus, err := ParseCPUs(text); err == nil {
			checkParser(t, ParseCPUs, map[string]float64{strconv.FormatFloat(cpus, 'g', -1, 64): cpus})
		}
		if sig, err := ParseSignal(text); err == nil {
			checkParser(t, ParseSignal, map[string]os.Signal{strconv.Itoa(int(sig.(syscall.Signal))): sig})
		}
		if g, err := AddGuarantees(proctree.Guarantees{}, text); err == nil {
			if again, err := AddGuarantees(proctree.Guarantees{}, strings.Join(GuaranteeNames(g), ",")); again != g || err != nil {
				t.Errorf("%q gives %+v, but its names give %+v, %v", text, g, again, err)
			}
		}
	})
}
