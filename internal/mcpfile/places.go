package mcpfile

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// The hosts whose files are read differently from others of the same form.
const (
	ClaudeDesktop = "Claude Desktop"
	Gemini        = "Gemini CLI"
	Qwen          = "Qwen Code"
	Cline         = "Cline"
	Roo           = "Roo Code"
)

// A Place is where a host keeps a file.
type Place struct{ Host, Path string }

// ProjectPlaces returns the files that hosts look for in a project's directory.
func ProjectPlaces(dir string) []Place {
	in := func(path string) string { return filepath.Join(dir, path) }
	return []Place{
		{"Claude Code", in(".mcp.json")},
		{"Cursor", in(".cursor/mcp.json")},
		{"VS Code", in(".vscode/mcp.json")},
		{"VS Code", in(".vscode/settings.json")},
		{"Zed", in(".zed/settings.json")},
		{Gemini, in(".gemini/settings.json")},
		{Qwen, in(".qwen/settings.json")},
		{"Codex", in(".codex/config.toml")},
		{"opencode", in(".opencode/opencode.json")},
		{"opencode", in(".opencode/opencode.jsonc")},
		{"opencode", in("opencode.json")},
		{"opencode", in("opencode.jsonc")},
		{Roo, in(".roo/mcp.json")},
		{"Kiro", in(".kiro/settings/mcp.json")},
		{"Amazon Q", in(".amazonq/mcp.json")},
		{"Junie", in(".junie/mcp/mcp.json")},
		{"Factory", in(".factory/mcp.json")},
		{"Trae", in(".trae/mcp.json")},
	}
}

// HomeVariable names the variable that holds the home directory on a system.
func HomeVariable(goos string) string {
	if goos == "windows" {
		return "USERPROFILE"
	}
	return "HOME"
}

// UserPlaces returns the files that hosts look for in all of a user's projects,
// or nil if there is no home directory.
func UserPlaces(goos string, getenv func(string) string) []Place {
	home := getenv(HomeVariable(goos))
	if home == "" {
		return nil
	}
	join := filepath.Join
	xdg := cmp.Or(getenv("XDG_CONFIG_HOME"), join(home, ".config"))
	apps, zed := xdg, join(xdg, "zed")
	var places []Place
	switch goos {
	case "darwin":
		apps, zed = join(home, "Library/Application Support"), join(home, ".config/zed")
	case "windows":
		apps = cmp.Or(getenv("APPDATA"), join(home, "AppData/Roaming"))
		zed = join(apps, "Zed")
		// The Store's build sees its own copy of the roaming folder.
		store := join(cmp.Or(getenv("LOCALAPPDATA"), join(home, "AppData/Local")), "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming")
		places = append(places, Place{ClaudeDesktop, join(store, "Claude/claude_desktop_config.json")})
	}
	return append(places, []Place{
		{ClaudeDesktop, join(apps, "Claude/claude_desktop_config.json")},
		{"Claude Code", join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")},
		{"Cursor", join(home, ".cursor/mcp.json")},
		{"VS Code", join(apps, "Code/User/mcp.json")},
		{"VS Code", join(apps, "Code/User/settings.json")},
		{"VS Code Insiders", join(apps, "Code - Insiders/User/mcp.json")},
		{"Zed", join(zed, "settings.json")},
		{Gemini, join(home, ".gemini/settings.json")},
		{Qwen, join(home, ".qwen/settings.json")},
		{"Codex", join(cmp.Or(getenv("CODEX_HOME"), join(home, ".codex")), "config.toml")},
		{"opencode", join(xdg, "opencode/opencode.json")},
		{"opencode", join(xdg, "opencode/opencode.jsonc")},
		{"Windsurf", join(home, ".codeium/windsurf/mcp_config.json")},
		{"Copilot CLI", join(home, ".copilot/mcp-config.json")},
		{Cline, join(apps, "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json")},
		{Roo, join(apps, "Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json")},
		{"Kiro", join(home, ".kiro/settings/mcp.json")},
		{"Amazon Q", join(home, ".aws/amazonq/mcp.json")},
		{"Junie", join(home, ".junie/mcp/mcp.json")},
		{"Factory", join(home, ".factory/mcp.json")},
	}...)
}

// Locate returns the host that keeps a file at the absolute path, or "". If it is
// a project's file, it also returns that project's directory.
func Locate(path string, getenv func(string) string) (host, project string) {
	for _, p := range UserPlaces(runtime.GOOS, getenv) {
		if SamePath(p.Path, path) {
			return p.Host, ""
		}
	}
	for _, p := range ProjectPlaces("") {
		dir, found := strings.CutSuffix(path, string(os.PathSeparator)+p.Path)
		if found {
			return p.Host, filepath.Clean(dir + string(os.PathSeparator))
		}
	}
	if filepath.Base(path) == "cline_mcp_settings.json" {
		return Cline, ""
	}
	return "", ""
}

// SameFile reports whether a and b lead to one file that exists.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// SamePath reports whether a and b spell one path.
func SamePath(a, b string) bool {
	a, b = filepath.Clean(a), filepath.Clean(b)
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
