package pty_test

import (
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/pty"
)

func TestResize(t *testing.T) {
	testenv.SkipUnderWine(t, "cannot resize a pseudo-console")
	t.Parallel()
	term := start(t, proctree.Command("cmd", "/d"), pty.Size{})
	must(t, term.Resize(pty.Size{Rows: 30, Cols: 137}))
	send(t, term, "mode con\r")
	expect(t, term, "137")
}
