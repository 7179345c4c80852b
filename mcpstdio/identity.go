package mcpstdio

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
	"github.com/goproctree/go-proctree/proctree"
)

// incidental are the variables that only tell one terminal or session from the next. Any
// other may choose a server's tools.
var incidental = []string{
	marker.Variable,
	// Shells and their prompts.
	"_", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "ATUIN_SESSION", "ATUIN_HISTORY_ID", "STARSHIP_SESSION_KEY", "FNM_MULTISHELL_PATH",
	// Terminals.
	"WINDOWID", "TERM_SESSION_ID", "ITERM_SESSION_ID", "WT_SESSION", "GPG_TTY", "KITTY_PID", "KITTY_WINDOW_ID", "WEZTERM_PANE",
	"ALACRITTY_WINDOW_ID", "GNOME_TERMINAL_SCREEN", "GNOME_TERMINAL_SERVICE", "KONSOLE_DBUS_*", "TMUX_PANE", "ZELLIJ_PANE_ID",
	// Logins and service managers.
	"SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION", "XDG_SESSION_ID", "SECURITYSESSIONID", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID",
	// Hosts.
	"VSCODE_PID", "VSCODE_IPC_HOOK", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE", "OPENCODE_PID", "COPILOT_AGENT_SESSION_ID",
	"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS", "CLAUDE_CODE_CHILD_NOTES_DIR",
	"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
}

var scriptTypes = []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".sh", ".ps1", ".jar", ".dll"}

// identity is all that we can see of what chooses the server's answers.
func (s Server) identity() record.Server {
	env := s.environment(os.Environ())
	program, _ := (&proctree.Cmd{Path: s.Command, Dir: s.Dir, Env: env}).LookPath() // a missing one differs too
	dir, _ := filepath.Abs(s.Dir)
	files := []string{lasting(program), versionOf(program)}
	for _, arg := range s.Args {
		// Any other file may be the server's data or its log, and change at each start.
		if slices.Contains(scriptTypes, strings.ToLower(filepath.Ext(arg))) {
			if !filepath.IsAbs(arg) {
				arg = filepath.Join(dir, arg)
			}
			files = append(files, versionOf(arg))
		}
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := environ.Split(entry)
		return matchAny(incidental, name)
	})
	list, _ := environ.Get(env, "PATH")
	folders := filepath.SplitList(list)
	for i, folder := range folders {
		folders[i] = lasting(folder)
	}
	env = environ.Set(env, "PATH", fmt.Sprintf("%q", folders))
	slices.Sort(env)
	return record.Server(fmt.Sprintf("%q %q %q %q %q", s.Command, s.Args, dir, env, files))
}

// lasting spells a path without the folders that are put in PATH anew for each session.
func lasting(path string) string {
	if strings.HasPrefix(filepath.Base(path), "codex-arg0") { // links to Codex itself
		return "codex-arg0"
	}
	if strings.Contains(path, "fnm_multishells") { // a link to the chosen version of Node
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}

func versionOf(path string) string {
	file, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(file.Size(), file.ModTime().UnixNano())
}
