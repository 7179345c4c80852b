package kill

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/proctree"
)

// holders lists the programs that hold a port on behalf of something else. A name is
// a pattern in lower case. One that begins with a dot is a folder above the program.
var holders = []struct {
	names  []string
	reason string
	when   func(p proctree.Process, named []uint16) bool // nil for always
}{
	{names: []string{"ssh", "autossh", "sshd", "sshd-session", "dropbear", "plink", "putty"},
		reason: "carries ssh sessions and their forwarded ports"},
	{names: []string{"code", "code-insiders", "code - insiders", "code-oss", "code-tunnel", "code helper*", "codium", "vscodium*", "cursor", "cursor helper*", "windsurf", "windsurf helper*", "zed", "zed-editor",
		"code-server", "idea", "idea64", "pycharm*", "goland*", "webstorm*", "clion*", "rider*", "emacs*", "nvim", "vim"},
		reason: "is an editor, which may have unsaved work"},
	{names: []string{".vscode-server*", ".vscodium-server", ".cursor-server", ".windsurf-server", ".zed_server"},
		reason: "is an editor's remote server"},
	{names: []string{"chrome", "chromium*", "google chrome*", "msedge", "microsoft edge*", "brave*", "firefox*"}, when: isNotAutomated,
		reason: "is a browser, which may have unsaved work"},
	{names: []string{"kubectl", "oc"}, when: hasOtherPorts,
		reason: "forwards other ports too"},
	{names: []string{"docker-proxy", "dockerd", "com.docker.*", "vpnkit*", "rootlesskit", "rootlessport*", "conmon", "slirp4netns", "pasta", "pasta.avx2", "gvproxy", "limactl", "orbstack*"},
		reason: "is a proxy for containers, which would run on without it"},
	{names: []string{"wslrelay", "wslhost", "qemu-system-*", "vboxheadless", "virtualboxvm"},
		reason: "forwards the ports of a virtual machine"},
	{names: []string{"systemd", "launchd", "inetd", "xinetd", "svchost"},
		reason: "runs other services"},
	{names: []string{"pm2 v*", ".pm2)"}, // its title is "PM2 v7.0.4: God Daemon (/home/me/.pm2)"
		reason: "is pm2's daemon, which runs all of its applications"},
}

// holderReason returns "" for a program that is not in the table. The ports to be freed are named.
func holderReason(p proctree.Process, named []uint16) string {
	names := []string{strings.ToLower(known.PlainName(p.Name))}
	if len(p.Args) > 0 {
		for folder := range strings.SplitSeq(filepath.ToSlash(p.Args[0]), "/") {
			if strings.HasPrefix(folder, ".") {
				names = append(names, folder)
			}
		}
	}
	matches := func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			ok, _ := path.Match(pattern, name) // the patterns are well formed
			return ok
		})
	}
	for _, row := range holders {
		if slices.ContainsFunc(row.names, matches) && (row.when == nil || row.when(p, named)) {
			return row.reason
		}
	}
	return ""
}

func hasOtherPorts(p proctree.Process, named []uint16) bool {
	held, _ := ports.Of([]int{p.Pid}) // it was just seen to hold one
	return slices.ContainsFunc(held, func(l ports.Listener) bool { return !slices.Contains(named, l.Addr.Port()) })
}

// isNotAutomated tells a browser that holds a UDP port for its pages from one that serves a debugger.
func isNotAutomated(p proctree.Process, _ []uint16) bool {
	line := strings.Join(p.Args, " ")
	return !strings.Contains(line, "-headless") && !strings.Contains(line, "-remote-debugging-")
}
