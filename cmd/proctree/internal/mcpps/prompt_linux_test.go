package mcpps

import (
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestCleanAsksFirst(t *testing.T) {
	s := newScene(t)
	host := s.host()
	orphaned := s.start(host)
	s.kill(host)
	answer := func(line string) {
		cmdtest.Answer(t, cmdtest.Command(t, "clean", "--config", s.config), line).Expect(t, 0, "")
	}
	answer("")
	answer("n")
	witness.Alive(t, orphaned...)
	answer("y")
	witness.Gone(t, orphaned...)
}
