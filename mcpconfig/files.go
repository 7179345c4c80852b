package mcpconfig

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// A File is a host's configuration file.
type File struct {
	Path string
	Host string // the host's name, for people: "Claude Desktop"

	// Project marks a file of the project, not of the user. Whoever wrote the
	// project chose its commands, so ask before starting them.
	Project bool
}

// Files lists the configuration files that exist: the user's, and then those of
// the project in opts.Workspace or the current directory. It finds the user's
// folders with opts.LookupEnv, and reads no file, so one may hold no servers.
func Files(opts Options) ([]File, error) {
	project, err := filepath.Abs(opts.Workspace)
	if err != nil {
		return nil, err
	}
	var files []File
	var seen []os.FileInfo // the project may be the home directory, and hosts may share a file
	add := func(places []mcpfile.Place, inProject bool) {
		for _, p := range places {
			info, err := os.Stat(p.Path)
			if err != nil || !info.Mode().IsRegular() ||
				slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				continue
			}
			seen = append(seen, info)
			files = append(files, File{Path: p.Path, Host: p.Host, Project: inProject})
		}
	}
	add(mcpfile.UserPlaces(runtime.GOOS, opts.getenv), false)
	add(mcpfile.ProjectPlaces(project), true)
	return files, nil
}
