package known

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

type process struct {
	proctable.Entry
	line string // with "|" between the arguments
	env  map[string]string
}

type table []process

func (t table) find(pid int) process {
	if at := slices.IndexFunc(t, func(p process) bool { return p.Pid == pid }); at >= 0 {
		return t[at]
	}
	return process{}
}

func (t table) Lookup(pid int) (proctable.Entry, error) {
	if p := t.find(pid); p.Pid != 0 {
		return p.Entry, nil
	}
	return proctable.Entry{}, syscall.ESRCH
}

func (t table) Arguments(pid int) []string           { return strings.Split(t.find(pid).line, "|") }
func (t table) Variable(pid int, name string) string { return t.find(pid).env[name] }

func (t table) sift(s *Sieve) (spared []int) {
	var entries []proctable.Entry
	for _, p := range t {
		entries = append(entries, p.Entry)
	}
	_, others := s.Sift(t, entries)
	for _, e := range others {
		spared = append(spared, e.Pid)
	}
	return spared
}

func at(pid, parent, session int, name, line string) process {
	return process{Entry: proctable.Entry{ID: proctable.ID{Pid: pid, Start: int64(pid)}, Parent: parent, Session: session, Name: name}, line: line}
}

func TestWhoseProgram(t *testing.T) {
	for _, c := range []struct {
		name, line, variable string
		users                bool
	}{
		{"tmux: server", "tmux|new|-d|-S|x", "", true},
		{"tmux: server", "tmux|-f|Lib|-Ldefault|new", "", true},
		{"tmux: server", "tmux|-2L|test|new", "", false},
		{"tmux: server", "tmux|-f|conf|-S/tmp/s|new", "", false},
		{"tmux", "tmux: server (/tmp/tmux-1000/default)", "", true},
		{"tmux", "tmux: server (/tmp/tmux-1000/test)", "", false},
		{"tmux: client", "tmux|attach", "", false},
		{"screen", "SCREEN|-dmS|build", "", true},
		{"screen", "screen|-r", "", false},
		{"zellij", "zellij|--server|/run/user/1000/zellij/x", "", true},
		{"ssh", "ssh: /home/u/.ssh/cm [mux]|||", "", true},
		{"ssh", "ssh|-N|-L|80:a:80|host", "", false},
		{"chrome", "/opt/google/chrome/chrome https://a.example/?x=--headless", "", true},
		{"chrome", "/opt/google/chrome/chrome --headless=new about:blank", "", false},
		{"chromium-browse", "chromium-browser|--user-data-dir=/tmp/p", "", false},
		{"chromium-browse", "chromium-browser|https://a.example", "", true},
		{"chrome", "/opt/google/chrome/chrome --type=renderer", "", false},
		{"Google Chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "", true},
		{"firefox-esr", "firefox-esr|-P|work", "", true},
		{"firefox", "firefox", "MOZ_HEADLESS", false},
		{"bash", "bash|/usr/bin/xdg-open|https://a.example", "", true},
		{"bash", "bash|-c|xdg-open", "", false},
		{"code", "/usr/share/code/code|.", "", true},
		{"code", "/usr/share/code/code|server.js", "ELECTRON_RUN_AS_NODE", false},
		{"xclip", "xclip|-selection|clipboard", "", true},
		{"git", "git|maintenance|run|--auto|--detach", "", true},
		{"git", "git|daemon", "", false},
		{"sh", "/home/kate smith/sh", "", false},
		{"sh", "code review/sh|x", "", false},
		{"emacs", "emacs|--daemon", "", true},
		{"sleep", "sleep|firefox", "", false},
		{"python3", "python3|-u|/srv/kept.py", "", true},
		{"a-very-long-nam", "a-very-long-name-indeed", "", true},
	} {
		p := at(20, 1, 20, c.name, c.line)
		p.env = map[string]string{c.variable: "1"}
		sieve := Sieve{Keep: Keep{Names: []string{"kept.py", "/opt/a-very-long-name-indeed"}, Root: 10}}
		if got := len(table{p}.sift(&sieve)) == 1; got != c.users {
			t.Errorf("%s %q: spared is %v", c.name, c.line, got)
		}
	}
}

func TestDescentFromASparedProgram(t *testing.T) {
	signed, otherServer := at(24, 1, 24, "agent", "agent"), at(25, 1, 25, "agent", "agent")
	signed.env, otherServer.env = map[string]string{"TMUX": "/tmp/s,20,0"}, map[string]string{"TMUX": "/tmp/s,200,0"}
	tree := table{
		at(10, 1, 10, "git", "git|gc"), at(11, 10, 10, "git", "git|gc"), // the root, and one that is not detached
		at(20, 1, 20, "tmux: server", "tmux"), at(21, 20, 21, "sh", "sh"), at(22, 21, 22, "vi", "vi"),
		at(23, 1, 21, "job", "job"), signed, otherServer,
	}
	sieve := Sieve{Keep: Keep{Root: 10}}
	if got := tree.sift(&sieve); !slices.Equal(got, []int{20, 21, 22, 23, 24}) || !slices.Equal(sieve.Programs(), []int{20}) {
		t.Errorf("spared %v, as the programs %v", got, sieve.Programs())
	}

	// The server has gone, and its number is a member's.
	reused := at(20, 10, 10, "sleep", "sleep")
	reused.Start = 30
	later := table{tree[0], reused, at(22, 1, 22, "vi", "vi"), at(31, 20, 10, "sleep", "sleep")}
	if got := later.sift(&sieve); !slices.Equal(got, []int{22}) || sieve.Programs() != nil {
		t.Errorf("later, spared %v, as the programs %v", got, sieve.Programs())
	}
}

func TestLauncherThatBecomesPrivateIsAMember(t *testing.T) {
	var sieve Sieve
	if got := (table{at(20, 10, 10, "chromium", "sh|chromium")}).sift(&sieve); len(got) != 1 {
		t.Fatal("the launcher is not spared")
	}
	if got := (table{at(20, 10, 10, "chromium", "chromium|--headless")}).sift(&sieve); len(got) != 0 {
		t.Error("the headless browser is spared")
	}
}

type piped struct{ table }

func (piped) Input(pid int) proctable.PipeID {
	return map[int]proctable.PipeID{21: "proxy", 22: "log"}[pid]
}
func (piped) Outputs(int) []proctable.Output {
	return []proctable.Output{{Pipe: "proxy"}, {Pipe: "log", Redirection: true}}
}

func TestControlMastersProxyIsSpared(t *testing.T) {
	tree := table{at(20, 1, 20, "ssh", "ssh: /s [mux]"), at(21, 1, 10, "ssh", "ssh|-W|a:22|b"), at(22, 1, 10, "tee", "tee")}
	own, _ := new(Sieve).Sift(piped{tree}, []proctable.Entry{tree[0].Entry, tree[1].Entry, tree[2].Entry})
	if len(own) != 1 || own[0].Pid != 22 {
		t.Errorf("the members are %+v, want tee alone", own)
	}
}

func TestForwarders(t *testing.T) {
	for line, want := range map[string]bool{
		"docker|compose|run|x": true, "docker|run|x": false,
		"npm start||": true, "npm exec @scope/server": true, "node|/usr/bin/pnpm|start": true, "/sbin/tini|--|x": true,
		"uv|run|x": true, "node|server.js": false, "bash|-c|npm": false, "postgres|-D|npm": false,
	} {
		if got := (Process{Args: strings.Split(line, "|")}).Forwards(); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

// Any process can have any name and arguments.
func FuzzProcess(f *testing.F) {
	f.Add("node", "node|--max-old-space-size=1|/usr/lib/node_modules/npm/bin/npm-cli.js|start")
	f.Add("tmux: server", "tmux|-L|default|new")
	f.Add("bash", "-bash|-c")
	f.Fuzz(func(t *testing.T, name, line string) {
		p := Process{name, strings.Split(line, "|")}
		_, _, _ = p.Forwards(), p.IsShell(), p.RunsStdin()
		if script := p.Script(); !strings.Contains(line, script) {
			t.Errorf("the script %q is not in the line", script)
		}
		root := proctable.Entry{ID: proctable.ID{Pid: 10}, Session: 10, Name: name}
		sieve := Sieve{Keep: Keep{Names: []string{name}, Root: root.Pid}}
		if _, spared := sieve.Sift(table{{Entry: root, line: line}}, []proctable.Entry{root}); len(spared) > 0 {
			t.Error("the root is spared")
		}
		new(Sieve).Sift(table{{Entry: root, line: line}}, []proctable.Entry{root})
	})
}
