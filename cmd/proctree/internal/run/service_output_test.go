package run

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestServiceNames(t *testing.T) {
	for line, want := range map[string]string{
		"npm start": "npm start",
		"cd web && PORT=1 exec npm run dev -- -x":   "npm run dev",
		`trap "exit 0; true" TERM; ./bin/api token`: "api",
		"python3 -m http.server":                    "python3",
		"node 'src/my server.js'":                   "node",
		"docker compose up -d":                      "docker compose up",
		`"C:\Program Files\app.exe" --port 1`:       "app.exe",
		"npx https://user:secret@host/package":      "npx",
		"$SERVER":                                   "service",
	} {
		if got := nameOf(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzServiceName(f *testing.F) {
	f.Add("cd 'a;b' && X=\"1\" npm run dev | cat")
	f.Fuzz(func(t *testing.T, line string) {
		if name := nameOf(line); name == "" || strings.ContainsAny(name, "\r\n\x1b]") {
			t.Errorf("the name is %q", name)
		}
	})
}

func outputs(names ...string) (*bytes.Buffer, []*serviceOutput) {
	out := new(bytes.Buffer)
	log := &serviceLog{out: out}
	var list []*serviceOutput
	for _, name := range names {
		list = append(list, &serviceOutput{log: log, name: name, inGrace: func() bool { return false }})
	}
	return out, list
}

func TestServicesShareTheLog(t *testing.T) {
	out, s := outputs("a", "b")
	for i, text := range []string{"one\r\n\nprompt> ", "\x1b[2J\x1b]0;title\a\x1b[3", "rest\n", "1mred\n\x1b[0m", "10%\r20%\r", "end"} {
		_, _ = s[i%2].Write([]byte(text))
	}
	s[0].log.endLine()
	const want = "[a] one\n[a] \n[a] prompt> rest\n[b] \x1b[31mred\n\x1b[0m[a] 10%\r[a] 20%\n[b] end\n"
	if out.String() != want {
		t.Errorf("got  %q\nwant %q", out, want)
	}
}

// However the output is cut, each line has its name, and nothing but a colour reaches the terminal.
func FuzzServiceOutput(f *testing.F) {
	f.Add([]byte("a\r\n\x1b[1mb\x1b]8;;url\x1b\\c\x1b\x1b[2Jd\r"), 3)
	colour := regexp.MustCompile(`\x1b\[[ -?]*m`)
	f.Fuzz(func(t *testing.T, data []byte, size int) {
		whole, one := outputs("a")
		_, _ = one[0].Write(data)
		cut, other := outputs("a")
		for part := range slices.Chunk(data, max(size, 1)) {
			_, _ = other[0].Write(part)
		}
		plain := colour.ReplaceAllString(whole.String(), "")
		if whole.String() != cut.String() || strings.Contains(plain, "\x1b") {
			t.Fatalf("whole %q, cut %q", whole, cut)
		}
		for line := range strings.Lines(plain) {
			if !strings.HasPrefix(line, "[a] ") {
				t.Fatalf("no name in %q", line)
			}
		}
	})
}
