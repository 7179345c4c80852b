package flags

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"
)

func splitJoined(line string) []string {
	root := &cli.Command{
		Flags: []cli.Flag{Repeated("log-level", "", nil)},
		Commands: []*cli.Command{{Name: "run", Flags: []cli.Flag{
			Aliased(Repeated("signal", "", nil), "s"), Repeated("with", "", nil), Switch("stats", "", nil),
		}}},
	}
	return SplitJoined(root, strings.Split("proctree "+line, " "))[1:]
}

func TestSplitJoined(t *testing.T) {
	for line, want := range map[string]string{
		"--log-level off run --stats -sKILL ls -sh": "--log-level off run --stats -s=KILL ls -sh",
		"run --log-level off --with=x -s9 -- -sh":   "run --log-level off --with=x -s=9 -- -sh",
		"run -stats -signal 9 -s=9 --with -sh ls":   "run -stats -signal 9 -s=9 --with -sh ls",
		"run --sKILL -x5 - -s9":                     "run --sKILL -x5 - -s9",
	} {
		if got := strings.Join(splitJoined(line), " "); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

func FuzzSplitJoined(f *testing.F) {
	f.Add("run -s9 --with  - -= --")
	f.Fuzz(func(t *testing.T, line string) {
		once := splitJoined(line)
		if twice := splitJoined(strings.Join(once, " ")); !slices.Equal(once, twice) {
			t.Errorf("%q became %q, and then %q", line, once, twice)
		}
	})
}
