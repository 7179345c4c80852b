//go:build !imitatemacos

package kill_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// Neither a parent, a group nor a session ties these children to the tree.
func TestChildrenBornInAnswer(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "setsid")
	for name, script := range map[string]string{
		"in a shared group":       `trap 'NAP & exit' TERM; NAP & echo; wait`,
		"in a new session":        `trap 'setsid NAP & exit' TERM; NAP & echo; wait`,
		"as a daemon":             `trap 'setsid sh -c "env -i NAP &"; exit' TERM; NAP & echo; wait`,
		"to a member, not a root": `(trap 'setsid NAP & exit' TERM; NAP & echo; wait) & wait`,
		"to a parent that breeds": `trap 'setsid NAP & exit' TERM; ` + breeder,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pid, living := shell(t, nil, script)
			cmdtest.Run(t, "kill", "--grace", "300ms", strconv.Itoa(pid)).Expect(t, 0, "^$")
			witness.Gone(t, living()...)
		})
	}
}

// The stranger's orphan is born at the same time, in the same group, to the same
// new parent.
func TestAStrangersOrphanBornDuringTheKillIsLeft(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	asked, born := filepath.Join(dir, "asked"), filepath.Join(dir, "born")
	for _, fifo := range []string{asked, born} {
		if err := syscall.Mkfifo(fifo, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ours := filepath.Join(dir, "ours")
	a, inA := shell(t, &syscall.SysProcAttr{Setpgid: true},
		fmt.Sprintf(`trap 'echo >%q; read _ <%q; NAP & echo $! >%q; exit' TERM; NAP & echo; wait`, asked, born, ours))
	_, inB := shell(t, &syscall.SysProcAttr{Setpgid: true, Pgid: a}, fmt.Sprintf(`echo; read _ <%q; (NAP &); echo >%q; exec NAP`, asked, born))
	got := cmdtest.Run(t, "kill", "--grace", "4s", strconv.Itoa(a))
	got.Expect(t, 0, "^$")
	witness.Gone(t, inA()...)
	if pid, _ := os.ReadFile(ours); !strings.Contains(got.Stdout, "  "+strings.TrimSpace(string(pid))+"  ") {
		t.Errorf("the last child, %q, is not listed:\n%s", pid, got.Stdout)
	}
	witness.Eventually(t, "b and its orphan", func() bool { return len(inB()) == 2 })
}
