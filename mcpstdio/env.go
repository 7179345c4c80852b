package mcpstdio

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/environ"
)

// ProxyNames returns, for [Server.Inherit], the variables that name proxies and
// certificate authorities. A proxy's address can hold a password.
func ProxyNames() []string {
	return []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"http_proxy", "https_proxy", "all_proxy", "no_proxy", "NODE_USE_ENV_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
	}
}

// DesktopNames returns, for [Server.Inherit], the variables with which a server
// opens windows, reaches the session bus and finds the XDG directories.
func DesktopNames() []string {
	return []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "BROWSER", "XDG_*"}
}

// SSHAgentNames returns, for [Server.Inherit], the variables that let a server
// use the keys in the user's ssh agent.
func SSHAgentNames() []string {
	return []string{"SSH_AUTH_SOCK", "SSH_AGENT_PID"}
}

// Withheld returns the sorted names of the host's variables that the server
// would not get. When a server works in a terminal and not in the host, what it
// lacks is usually among them.
func (s Server) Withheld() []string {
	passed := map[string]bool{marker.Variable: true} // which Cmd passes on itself
	host := environ.Dedup(os.Environ())
	for _, entry := range s.environment(host) {
		name, _, _ := environ.Split(entry)
		passed[environ.Key(name)] = true
	}
	var withheld []string
	for _, entry := range host {
		// Names such as "=C:" are cmd.exe's own bookkeeping.
		if name, _, ok := environ.Split(entry); ok && name[0] != '=' && !passed[environ.Key(name)] {
			withheld = append(withheld, name)
		}
	}
	slices.Sort(withheld)
	return withheld
}

// environment returns the server's environment, given the host's. It is never
// nil, which to a Cmd would mean everything.
func (s Server) environment(host []string) []string {
	var env []string
	for _, entry := range host {
		name, value, ok := environ.Split(entry)
		if ok && !strings.HasPrefix(value, "()") && (matchAny(alwaysInherited, name) || matchAny(s.Inherit, name)) {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return environ.Dedup(env)
}

func matchAny(patterns []string, name string) bool {
	key := environ.Key(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(environ.Key(pattern), "*")
		return key == prefix || wild && strings.HasPrefix(key, prefix)
	})
}

// validateEnvironment never quotes what follows an equals sign, which may be a
// secret.
func (s Server) validateEnvironment() error {
	spellings := make(map[string]string, len(s.Env))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if err := validateName("Env", name); err != nil {
			return err
		}
		if strings.Contains(s.Env[name], "\x00") {
			return fmt.Errorf("the value of %q in Env holds a NUL", name)
		}
		if other, ok := spellings[environ.Key(name)]; ok && s.Env[other] != s.Env[name] {
			return fmt.Errorf("%q and %q in Env are one variable on this system, with two values", other, name)
		}
		spellings[environ.Key(name)] = name
	}
	for _, pattern := range s.Inherit {
		if err := validateName("Inherit", pattern); err != nil {
			return err
		}
		if strings.Contains(strings.TrimSuffix(pattern, "*"), "*") {
			return fmt.Errorf("the name %q in Inherit has a * before its end", pattern)
		}
	}
	return nil
}

func validateName(field, name string) error {
	if name == "" {
		return fmt.Errorf("a name in %s is empty", field)
	}
	if i := strings.IndexAny(name, "=\x00"); i >= 0 {
		return fmt.Errorf("the name that begins %q in %s holds %q", name[:i], field, name[i])
	}
	return nil
}
