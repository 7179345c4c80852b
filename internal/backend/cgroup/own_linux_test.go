package cgroup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
)

func mount(root, point, filesystem string) string {
	return fmt.Sprintf("46 36 0:42 %s %s rw,relatime shared:4 - %s none rw\n", root, point, filesystem)
}

func TestLocate(t *testing.T) {
	for layout, c := range map[string]struct {
		membership, mounts string
		want               []cgroupfs.Dir
	}{
		"unified": {"0::/user.slice/a:b.scope\n", mount("/", "/sys/fs/cgroup", "cgroup2"), []cgroupfs.Dir{"/sys/fs/cgroup/user.slice/a:b.scope"}},
		"hybrid": {
			"4:memory:/m\n0::/\n", mount("/", "/sys/fs/cgroup/memory", "cgroup") + mount("/", "/sys/fs/cgroup/unified", "cgroup2"),
			[]cgroupfs.Dir{"/sys/fs/cgroup/unified"},
		},
		"a subtree mounted":              {"0::/docker/abc/job\n", mount("/docker/abc", "/cg", "cgroup2"), []cgroupfs.Dir{"/cg/job"}},
		"a sibling with a shorter name":  {"0::/docker/abcd\n", mount("/docker/abc", "/cg", "cgroup2"), nil},
		"a namespace with its own mount": {"0::/\n", mount("/../..", "/old", "cgroup2") + mount("/", "/cg", "cgroup2"), []cgroupfs.Dir{"/cg"}},
		"outside the namespace's root":   {"0::/../other\n", mount("/", "/cg", "cgroup2"), nil},
		"spaces":                         {"0::/a b/c d\n", mount(`/a\040b`, `/my\040-\040cg`, "cgroup2"), []cgroupfs.Dir{"/my - cg/c d"}},
	} {
		name, _ := unifiedName(c.membership)
		if got, mounted := locate(name, c.mounts); !mounted || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", layout, got, mounted, c.want)
		}
	}
	if name, ok := unifiedName("4:memory:/0::/m\n"); ok {
		t.Errorf("found %q on a system with cgroup v1 alone", name)
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("/a", mount("/", `/c\134g\`, "cgroup2"))
	f.Fuzz(func(t *testing.T, name, text string) {
		locate(name, text) // must not panic
		escaped := strings.NewReplacer(`\`, `\134`, " ", `\040`, "\n", `\012`).Replace(text)
		if got := unescape(escaped); got != text {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}
