//go:build unix

package run

import (
	"slices"
	"strings"
	"testing"
)

func TestClientsIn(t *testing.T) {
	// A ^ stands before each client.
	for _, want := range []string{
		`^docker run -e "A=$B c" 'image' $(anything) <<EOF`,
		`^"$DOCKER" --context "${C:-x}" run image`,
		`cd "$(dirname "$x")" && A='b c' 2>log exec ^/usr/bin/podman run image | tee log`,
		"^docker run a &\n^env A=b docker \\\n run b",
		`if true; then ^docker run image; fi`,
		`^nerdctl run "$A" & ^docker-compose run "$B"`,
		`echo docker run image`,
		`echo "; docker run image" '; docker run image' \; docker run image`,
		`true # ; docker run image`,
		"cat <<EOF\ndocker run image\nEOF",
		"echo `true; docker run image`",
		`echo "$(case x in x) echo "; docker run image";; esac)"`,
		`echo $'\'; docker run image \''`,
		`docker() { true; }; docker run image`,
		`. ./functions; docker run image`,
		`>docker run image`,
		`echo &>log docker run image`,
		"A=b\\\ndocker run image",
		`env A=b npm run dev`,
		`docker ps; run`,
	} {
		got := strings.ReplaceAll(want, "^", "")
		for _, at := range slices.Backward(clientsIn(got)) {
			got = got[:at] + "^" + got[at:]
		}
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzClientsIn(f *testing.F) {
	f.Add(`cd "$DIR" && A=$(pwd) docker run --stop-timeout 30 image 2>&1 | tee 'the log'`)
	f.Fuzz(func(t *testing.T, line string) {
		offsets := clientsIn(line)
		if !slices.IsSorted(offsets) || longestStopTimeout(line) < 0 {
			t.Fatalf("offsets %v, grace %v", offsets, longestStopTimeout(line))
		}
		for _, at := range offsets {
			if !strings.Contains(line[at:], "run") || at > 0 && !strings.ContainsRune(" \t\n;&|", rune(line[at-1])) {
				t.Errorf("no command begins at %d", at)
			}
		}
	})
}
