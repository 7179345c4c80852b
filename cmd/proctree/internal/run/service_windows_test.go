package run

import (
	"slices"
	"testing"
)

func TestPlainWords(t *testing.T) {
	t.Setenv("TAG", "1 2")
	t.Setenv("PIPE", "|")
	for line, want := range map[string][]string{
		`docker run -v "C:\a b:/c" "image:%TAG%"`: {"docker", "run", "-v", `C:\a b:/c`, "image:1 2"},
		`docker run image %PIPE% more`:            nil,
		`docker run %NOT_SET%`:                    nil,
		`docker run image > log`:                  nil,
	} {
		if got := plainWords(line); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
