package main

import (
	"encoding/json"
	"strings"
	"testing"
)

// events turns each line of "ACTION TEST OUTPUT" into an event of package p. The test "-" is none.
func events(script string) string {
	var stream strings.Builder
	for line := range strings.Lines(script) {
		fields := append(strings.SplitN(strings.TrimSpace(line), " ", 3), "")
		e := event{Action: fields[0], Package: "p", Test: strings.TrimPrefix(fields[1], "-"), Output: fields[2] + "\n"}
		_ = json.NewEncoder(&stream).Encode(e) // strings always encode
	}
	return stream.String()
}

func TestShorten(t *testing.T) {
	const passes = "start -\nrun A\noutput A === RUN A\noutput A chatter\noutput A --- PASS: A\n"
	for _, c := range []struct{ name, log, want string }{
		{"other lines", "+ go vet\n{\"a\": 1}\n", "+ go vet\n{\"a\": 1}\n"},
		{"a pass", events(passes + "pass A\nrun B\nskip B\npass -"), "ok  \tp\t0.000s\t1 passed, 1 skipped\n"},
		{"no test files", events("start -\noutput - ? p\nskip -"), ""},
		{"a failed subtest", events(passes + "pass A\nrun B\nrun B/b\noutput B/b why\nfail B/b\nfail B\nfail -"), "why\nfailed: p B/b\nfailed:     why\n"},
		{
			"a panic or a timeout",
			events("run B\npause B\nrun C\npause C\ncont B\n" + passes + "output A panic: why\npass A\nfail -"),
			"panic: why\nfailed: p B (did not finish)\n",
		},
		{"a log that breaks off", events("run B\nrun B/b"), "failed: p B/b (did not finish)\n"},
		{"a failed TestMain", events(passes + "pass A\noutput - why\nfail -"), "why\nfailed: p (outside any test)\n"},
		{
			"a failed build",
			`{"ImportPath":"q","Action":"build-output","Output":"q.go:1: why\n"}` + "\n" + `{"Action":"fail","Package":"p","FailedBuild":"q"}`,
			"q.go:1: why\nfailed: p (does not build)\n",
		},
		{"a package that runs twice", events("run B\nfail B\nfail -\n" + passes + "pass A\npass -"), "failed: p B\nok  \tp\t0.000s\t1 passed, 0 skipped\n"},
	} {
		var got strings.Builder
		if err := shorten(&got, strings.NewReader(c.log)); err != nil || got.String() != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, &got, err, c.want)
		}
	}
}
