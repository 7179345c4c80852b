package mcpwrap

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// optOutMark returns the path of an empty file, which says that the user has unwrapped a
// server by name. The host's own file cannot say so: it gets the same bytes back.
func optOutMark(path, server string) (string, error) {
	state, err := stateFolder()
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Join(state, "proctree", "unwrapped", nameFor(path)+"-"+digest(server)), nil
}

func hasOptedOut(path, server string) bool {
	mark, err := optOutMark(path, server)
	if err == nil {
		_, err = os.Stat(mark)
	}
	return err == nil
}

func optOut(path, server string) error {
	mark, err := optOutMark(path, server)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(mark), 0o700), os.WriteFile(mark, nil, 0o600))
}

func optIn(path, server string) error {
	mark, err := optOutMark(path, server)
	if err == nil {
		err = os.Remove(mark)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// notOnDemand stands for a server in the mark which says that the user took --on-demand from it by name.
func notOnDemand(server string) string { return server + "\x00" + onDemand }
