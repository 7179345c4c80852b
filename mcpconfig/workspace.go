package mcpconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// A workspace is the project that a file is read for.
type workspace struct {
	dir      string // absolute
	resolved string // dir without symbolic links
	startIn  bool   // servers that have no cwd start in dir
}

// findWorkspace takes the file's absolute path.
func findWorkspace(file string, opts Options) (w workspace, err error) {
	w = workspace{dir: opts.Workspace, startIn: true}
	if w.dir == "" {
		w.dir, w.startIn = impliedWorkspace(file, opts)
	}
	if w.dir, err = filepath.Abs(w.dir); err != nil {
		return workspace{}, err
	}
	if w.resolved, err = filepath.EvalSymlinks(w.dir); err != nil {
		w.resolved = w.dir
	}
	return w, nil
}

// impliedWorkspace returns the directory that file's place implies, and whether
// that place is one where hosts keep a project's servers.
func impliedWorkspace(file string, opts Options) (dir string, isProject bool) {
	dir, name := filepath.Dir(file), filepath.Base(file)
	folder := filepath.Base(dir)
	host, project := locate(file, opts)
	switch {
	case project != "":
		return project, true
	case host == mcpfile.ClaudeDesktop: // it has no project, and no current directory to speak of
		return dir, false
	case host != "", name == ".claude.json",
		folder == "User" && (name == "mcp.json" || name == "settings.json"), // VS Code's profile
		strings.EqualFold(folder, "zed") && name == "settings.json":
		return ".", false
	case slices.Contains([]string{".vscode", ".cursor", ".gemini", ".zed"}, folder):
		if home, err := os.UserHomeDir(); err == nil && mcpfile.SamePath(home, filepath.Dir(dir)) {
			return ".", false
		}
		return filepath.Dir(dir), true
	}
	return dir, false
}

// locate is mcpfile.Locate. It also tries the user's own home directory, which
// LookupEnv may not know.
func locate(file string, opts Options) (host, project string) {
	if host, project = mcpfile.Locate(file, os.Getenv); host != "" && project == "" {
		return host, ""
	}
	return mcpfile.Locate(file, opts.getenv)
}

func (w workspace) is(dir string) bool {
	return mcpfile.SamePath(dir, w.dir) || mcpfile.SamePath(dir, w.resolved)
}

// resolve makes a relative path relative to dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) || filepath.VolumeName(path) != "" || os.IsPathSeparator(path[0]) {
		return path
	}
	return filepath.Join(dir, path)
}
