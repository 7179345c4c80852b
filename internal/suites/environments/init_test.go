//go:build environments && linux

package environments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// program is the copy of the test binary, in pid 1's working directory.
const program = "host"

// enter is pid 1 of new pid and mount namespaces.
func (e environment) enter() error {
	if os.Getpid() != 1 {
		return errors.New("not in a namespace of its own")
	}
	runtime.LockOSThread() // a cgroup namespace belongs to one thread
	for _, setUp := range append(steps(isolateMounts, furnish), e.setUp...) {
		if err := setUp(); err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
	}
	path, err := filepath.Abs(program)
	if err != nil {
		return err
	}
	return e.launch([]string{path, "-test.run=" + testsInside, "-test.v", "-test.timeout=5m", "-test.parallel=4"})
}

// isolateMounts keeps every later change of mounts inside the namespace.
func isolateMounts() error {
	if err := mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE); err != nil {
		return err
	}
	return mount("proc", "/proc", "proc", 0)
}

// furnish covers the working directory with a file system that any user can
// enter, holding the program and a temporary directory.
func furnish() error {
	binary, err := os.ReadFile(fixture.Path())
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := mount("tmpfs", dir, "tmpfs", 0); err != nil {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	syscall.Umask(0)
	defer syscall.Umask(0o022)
	return errors.Join(os.WriteFile(program, binary, 0o755), os.Mkdir("tmp", 0o777))
}

// asInit makes the tests pid 1, as in a container with no init.
func asInit(argv []string) error { return syscall.Exec(argv[0], argv, os.Environ()) }

// underInit reaps orphans, as a proper init does.
func underInit(argv []string) error {
	tests, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return err
	}
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err
		case pid == tests && status != 0:
			return fmt.Errorf("the tests ended with wait status %#x", uint32(status))
		case pid == tests:
			return awaitSolitude()
		}
	}
}

// underIdleInit leaves every orphan a zombie, as `sleep infinity` does.
func underIdleInit(argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return errors.Join(cmd.Run(), awaitSolitude())
}

// insideTree runs the tests as a tree of the default backend, which must be the
// one named.
func insideTree(backend string) func([]string) error {
	return func(argv []string) error {
		cmd := proctree.Command(argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return err
		}
		if result := cmd.Result(); result.Backend != backend || len(result.Leftovers) > 0 {
			return fmt.Errorf("the outer tree ran on %s and left %v", result.Backend, result.Leftovers)
		}
		return nil
	}
}

// awaitSolitude checks that no member or helper outlives the tests. pid 1's exit
// would kill them unseen.
func awaitSolitude() error {
	ctx, cancel := context.WithTimeout(context.Background(), witness.Patience)
	defer cancel()
	var left []witness.Process
	var err error
	if witness.Poll(ctx, func() bool { left, err = witness.Find(""); return len(left) == 0 }) != nil {
		return fmt.Errorf("processes outlive the tests: %v", left)
	}
	return err
}
