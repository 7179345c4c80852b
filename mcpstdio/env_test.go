package mcpstdio_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// environment returns the entries of a real server's environment block.
func environment(t *testing.T, env map[string]string, inherit ...string) []string {
	t.Helper()
	const end = "that is all\n"
	var stray log
	s := server(fixture.PrintEnv(), fixture.Print(end), fixture.Drain())
	s.Env, s.Inherit, s.Stray = env, inherit, &stray
	mustClose(t, start(t, s))
	stray.await(t, end)
	return strings.Split(strings.TrimSuffix(stray.String(), "\n"+end), "\n")
}

// named returns the entries for name, in any case.
func named(entries []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		return !strings.HasPrefix(strings.ToUpper(entry), strings.ToUpper(name)+"=")
	})
}

func TestDefaultEnvironment(t *testing.T) {
	names := strings.Fields("HOME LOGNAME PATH SHELL TERM USER LANG LC_ALL LC_TIME TZ TMPDIR")
	if runtime.GOOS == "windows" {
		names = strings.Fields(`APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE
			PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR`)
	}
	for _, name := range names {
		if os.Getenv(name) == "" {
			t.Setenv(name, os.TempDir())
		}
	}
	t.Setenv("API_KEY", "secret")
	for _, env := range []map[string]string{nil, {}, {"OTHER": "1"}} {
		got := environment(t, env)
		for _, name := range names {
			if entries := named(got, name); len(entries) != 1 || entries[0][len(name)+1:] != os.Getenv(name) {
				t.Errorf("with Env %v, %s arrived as %q", env, name, entries)
			}
		}
		if entries := named(got, "API_KEY"); len(entries) > 0 {
			t.Errorf("with Env %v, %q arrived", env, entries)
		}
	}
}

func TestInheritAndWithheld(t *testing.T) {
	host := []string{"APP_A", "APP_B", "APPLE", "EXACT", "EXACTLY", "APP_FUNCTION", "SET", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSH_AUTH_SOCK"}
	for _, name := range host {
		t.Setenv(name, "host")
	}
	t.Setenv("APP_FUNCTION", "() { :; }")
	t.Setenv(marker.Variable, os.Getenv(marker.Variable)+",outer")
	env := map[string]string{"SET": "() mine", "APP_B": ""}

	for _, test := range []struct{ inherit, arrive []string }{
		{nil, nil},
		{[]string{"APP_*", "EXACT"}, []string{"APP_A", "EXACT"}},
		{mcpstdio.ProxyNames(), []string{"SSL_CERT_FILE"}},
		{mcpstdio.DesktopNames(), []string{"XDG_DATA_HOME"}},
		{mcpstdio.SSHAgentNames(), []string{"SSH_AUTH_SOCK"}},
		{[]string{"*"}, []string{"APP_A", "APPLE", "EXACT", "EXACTLY", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSH_AUTH_SOCK"}},
	} {
		got := environment(t, env, test.inherit...)
		withheld := mcpstdio.Server{Env: env, Inherit: test.inherit}.Withheld()
		for _, name := range host {
			var want []string
			if value, ok := env[name]; ok {
				want = []string{name + "=" + value}
			} else if slices.Contains(test.arrive, name) {
				want = []string{name + "=host"}
			}
			if entries := named(got, name); !slices.Equal(entries, want) || slices.Contains(withheld, name) != (want == nil) {
				t.Errorf("Inherit %q: %s arrived as %q, want %q; withheld: %v", test.inherit, name, entries, want, slices.Contains(withheld, name))
			}
		}
		if !slices.IsSorted(withheld) || slices.Contains(withheld, marker.Variable) || !strings.Contains(strings.Join(named(got, marker.Variable), ""), "outer") {
			t.Errorf("the marker arrived as %q, and Withheld is %q", named(got, marker.Variable), withheld)
		}
	}
}

func TestCaseOfNames(t *testing.T) {
	t.Setenv("MIXED", "host")
	got := environment(t, map[string]string{"Path": "override"}, "mixed")
	paths, mixed := []string{"PATH=" + os.Getenv("PATH"), "Path=override"}, []string(nil)
	if runtime.GOOS == "windows" {
		paths, mixed = paths[1:], []string{"MIXED=host"}

		s := server()
		s.Env = map[string]string{"Path": "a", "PATH": "b"}
		_, err := mcpstdio.Start(t.Context(), s)
		wantText(t, err, `"PATH" and "Path"`)
	}
	if !slices.Equal(named(got, "PATH"), paths) || !slices.Equal(named(got, "MIXED"), mixed) {
		t.Errorf("got %q and %q, want %q and %q", named(got, "PATH"), named(got, "MIXED"), paths, mixed)
	}
}
