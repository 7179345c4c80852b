package container

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree"
)

// clients returns an environment whose PATH has empty programs of the clients' names.
func clients(t testing.TB) []string {
	dir := t.TempDir()
	for _, name := range []string{"docker", "podman", "env", "other"} {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"PATH=" + dir}
}

func TestTie(t *testing.T) {
	env := clients(t)
	// A * stands where the label belongs, if there is to be one.
	for _, line := range []string{
		"docker run * -i --rm image",
		"podman run * image",
		"docker container run * image",
		"docker -D --context run -H=run --tls -lrun run * image",
		"podman -r --root /run run * image",
		"docker run * image sh -d",
		"docker run * -e -d image",
		"docker run * -ied image",
		"docker run * --entrypoint -d --init image -d",
		"docker run * -d --detach=false image",
		"docker run * -d=false image",
		"docker run * -a stdin -a stdout image",
		"docker run * -- image -d",
		"env docker run * image",
		"env -iu docker --chdir=/ A=b /bin/podman -H x run * image",
		"env - A=docker docker run * image",
		"env -S docker run image",
		"env -u docker run image",
		"env other docker run image",
		"env A=b",
		"docker run -d image",
		"docker run -itd image",
		"docker run --rm --name x -p80:80 --detach=1 image",
		"docker run -i -a STDIN image",
		"docker run --help image",
		"docker run -i",
		"docker exec x run image",
		"docker compose run service",
		"docker --context run ps",
		"docker",
		"other run image",
	} {
		want := strings.Fields(line)
		at := slices.Index(want, "*")
		given := strings.Fields(strings.Replace(line, "*", "", 1))
		cmd := proctree.Command(given[0], given[1:]...)
		cmd.Env = env
		tied := Tie(cmd)
		if tied && at >= 0 && strings.HasPrefix(cmd.Args[at+1], labelKey+"=") {
			want = slices.Replace(want, at, at+1, "--label", cmd.Args[at+1])
		}
		if !slices.Equal(cmd.Args, want) || tied != (len(engine.Of(cmd).Containers) == 1) {
			t.Errorf("%s: got %t, %q and %v", line, tied, cmd.Args, engine.Of(cmd).Containers)
		}
	}
}

func FuzzParseRun(f *testing.F) {
	f.Add("docker -H x container run -ite=a --rm=0 -- image -d")
	f.Add("env -iu A --chdir=/ - B=c podman run image")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		run, ok := parseRun(args[0], args)
		if !ok {
			return
		}
		labelled, ok := parseRun(args[0], slices.Insert(slices.Clone(args), run.flagsAt, "--label", "a=b"))
		if args[run.flagsAt-1] != "run" || !ok || labelled.detached != run.detached || labelled.remove != run.remove {
			t.Errorf("got %+v, and with a label %+v", run, labelled)
		}
	})
}
