//go:build unix

package ready_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/ready"
)

func shellLine(steps ...fixture.Step) string {
	words := fixture.Argv(steps...)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

func TestACommandThatHangsOnceLeavesNothing(t *testing.T) {
	board, dir := fixture.NewBoard(t), t.TempDir()
	cmd := command(t, fixture.Hang())
	cmd.Dir = dir
	first := shellLine(fixture.IgnoreStop(), board.Mark("hung"), fixture.Hang())
	later := shellLine(board.After("hung"), fixture.Spawn(fixture.Plain, board.Mark("left"), fixture.Hang()), board.After("left"))
	if err := start(t, cmd, "cmd:if mkdir tried; then "+first+"; else "+later+"; fi"); err != nil {
		t.Fatal(err)
	}
	if living, err := board.Living(); len(living) > 0 || err != nil {
		t.Errorf("left %v, %v", living, err)
	}
}

func TestAFailedCommandIsQuoted(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"no-such-program":                                   "not found",
		`echo "no $API_KEY"; exit 2`:                        "exit status 2: no ${API_KEY}",
		`PGPASSWORD=s3cr3t-b printenv PGPASSWORD && exit 3`: "exit status 3: ",
	} {
		dir := t.TempDir()
		cmd := another(t, fixture.Hang())
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "API_KEY=s3cr3t-a")
		ctx, cancel := context.WithCancel(patient(t))
		failure := make(chan error, 1)
		go func() { failure <- ready.Start(ctx, cmd, "cmd:("+line+"); s=$?; echo >>tries; exit $s") }()
		witness.Eventually(t, "five tries", func() bool {
			tries, _ := os.ReadFile(filepath.Join(dir, "tries"))
			return len(tries) >= 5
		})
		cancel()
		err := <-failure
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("a secret is in %v", err)
		}
	}
}
