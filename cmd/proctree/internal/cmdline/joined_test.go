package cmdline

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"
)

func splitJoinedArgs(line string) []string {
	root := &cli.Command{
		Flags: []cli.Flag{RepeatedFlag("log-level", "", nil)},
		Commands: []*cli.Command{{Name: "run", Flags: []cli.Flag{
			Aliased(RepeatedFlag("signal", "", nil), "s"), RepeatedFlag("with", "", nil), SwitchFlag("stats", "", nil),
		}}},
	}
	return splitJoined(root, strings.Split("proctree "+line, " "))[1:]
}

func TestSplitJoined(t *testing.T) {
	for line, want := range map[string]string{
		"--log-level off run --stats -sKILL ls -sh": "--log-level off run --stats -s=KILL ls -sh",
		"run --log-level off --with=x -s9 -- -sh":   "run --log-level off --with=x -s=9 -- -sh",
		"run -stats -signal 9 -s=9 --with -sh ls":   "run -stats -signal 9 -s=9 --with -sh ls",
		"run --sKILL -x5 - -s9":                     "run --sKILL -x5 - -s9",
	} {
		if got := strings.Join(splitJoinedArgs(line), " "); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

func FuzzSplitJoined(f *testing.F) {
	f.Add("run -s9 --with  - -= --")
	f.Fuzz(func(t *testing.T, line string) {
		once := splitJoinedArgs(line)
		if twice := splitJoinedArgs(strings.Join(once, " ")); !slices.Equal(once, twice) {
			t.Errorf("%q became %q, and then %q", line, once, twice)
		}
	})
}
