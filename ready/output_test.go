package ready

import (
	"regexp"
	"strings"
	"testing"
)

// scan reports whether pattern is met by text, which comes in writes of size bytes with a
// probe after each.
func scan(t *testing.T, pattern, text string, size int) (met bool) {
	o := newOutput()
	try := o.await(regexp.MustCompile(pattern))
	for w := o.inFront(nil); text != ""; text = text[min(size, len(text)):] {
		_, _ = w.Write([]byte(text[:min(size, len(text))]))
		met = try(t.Context()) == nil
	}
	return met
}

const script = "node s.js && echo listening"

var echoes = map[string]string{
	"npm":              "\n> @s/listening@1.0.0 dev\n> " + script + "\n\n",
	"npm, no name":     "\n> listening\n> " + script + "\n\n",
	"npm, pre-script":  "\n> predev\n> true\n\n\n> dev\n> " + script + "\n\n",
	"npm, two lines":   "\n> a@1.0.0 dev\n> true\n> " + script + "\n\n",
	"npm, terminal":    "pre\r\n⠙\x1b[1G\x1b[0K\r\n> dev\r\n> " + script + "\r\n\r\n⠙\x1b[1G\x1b[0K",
	"npm, failed":      "npm error command sh -c " + script + "\n",
	"npm 12":           "npm notice run a@1.0.0 dev\nnpm notice run " + script + "\n",
	"pnpm":             "\n> @ dev /home/a b/listening\n> " + script + "\n\n",
	"pnpm -r":          "packages/a dev$ " + script + "\n",
	"yarn":             "\x1b[2K\x1b[1G\x1b[2m$ " + script + "\x1b[22m\r\n",
	"bun":              "\x1b[0m\x1b[2m\x1b[35m$\x1b[0m \x1b[2m\x1b[1m" + script + "\x1b[0m\n",
	"concurrently":     "[dev] \n[dev] > dev\n[dev] > " + script + "\n[dev] \n",
	"turbo":            "web:dev: > web@ dev /web\nweb:dev: > " + script + "\nweb:dev: \n",
	"nodemon":          "\x1b[32m[nodemon] starting `" + script + "`\x1b[39m\n",
	"sh -x":            "+ echo listening\n++ echo listening\n",
	"batch file":       "\r\nC:\\app>echo listening\r\n",
	"terminal's title": "\x1b]0;" + script + "\a\x1b]8;;http://listening\x1b\\",
}

func TestAnEchoDoesNotCount(t *testing.T) {
	for name, echo := range echoes {
		for _, size := range []int{1, 7, len(echo)} {
			if scan(t, "listening", echo, size) {
				t.Errorf("%s: it counts in writes of %d", name, size)
			}
			for _, line := range []string{"listening\n", "listening", "> listening\n", "> Now listening on :3000", "  > Local: listening\n"} {
				if !scan(t, "listening", echo+line, size) {
					t.Errorf("%s: it hides %q in writes of %d", name, line, size)
				}
			}
		}
	}
}

func TestWhatALineMeets(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{`port \d+`, "port 80", true},
		{`port \d+$`, "port 80", false},
		{`port \d+$`, "port 8080\n", true},
		{`port \d+$`, "port 8080 is taken\n", false},
		{`port 80\b`, "port 8080\n", false},
		{`port 80\b`, "port 80,", true},
		{`^ready$`, "ready in a while\n", false},
		{`^ready\s*$`, "ready in a while\n", false},
		{`(?m)^ready.*\d$`, "ready 1 of 2?\n", false},
		{`^db> $`, "db> ", true},
		{`^> $`, "Welcome\n> ", true},
		{`\$ `, "me@host app$ ", true},
		{`^Password: $`, "Password: ", true},
		{`Ready on`, "\n> Ready on http://localhost:3000\n", true},
		{`Ready`, "\n> Ready\n", true},
		{`^\+ up`, "+ up\n", true},
		{`> up`, "$ echo '> up'\n", false},
		{`^up$`, "|\b/\bup\r", true},
		{`^up$`, strings.Repeat("|\x1b[1D", 3) + "\x1b(B\x1b[?25hup\x1b[K\x1b[3;1H", true},
		{`^a b$`, "a\x1b[1Cb\n", true},
		{`^up$`, "\x1b]stray\nup\n", true},
	} {
		for _, size := range []int{1, len(c.text)} {
			if got := scan(t, c.pattern, c.text, size); got != c.want {
				t.Errorf("%q on %q in writes of %d: got %v", c.pattern, c.text, size, got)
			}
		}
	}
}

func FuzzLines(f *testing.F) {
	for _, echo := range echoes {
		f.Add(echo+"listening\n", uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		const pattern = `listening\d*$`
		if whole, split := scan(t, pattern, text, len(text)), scan(t, pattern, text, int(size)+1); whole != split {
			t.Errorf("%q gives %v whole, and %v in writes of %d", text, whole, split, int(size)+1)
		}
		if !scan(t, `^up$`, text+"\nup\n", int(size)+1) {
			t.Errorf("%q hides the next line", text)
		}
		s := splitter{emit: func(line []byte) {
			if strings.ContainsAny(string(line), "\r\n\x1b\b") {
				t.Errorf("%q gives the line %q", text, line)
			}
		}}
		s.write([]byte(text))
	})
}
