package main

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A launcher is a way to run a command, with its default options.
type launcher struct {
	name  string
	start func(argv []string, stdout io.Writer) (tree, error)

	// ownsStdout means that it reads stdout itself and ignores the writer.
	ownsStdout bool

	driver proctree.Driver // nil if it is not one of proctree's
}

// A tree is what a launcher started. Its errors only say how the root ended.
type tree struct {
	wait func() error // for a root that exits by itself
	stop func() error
}

func launchers() []launcher {
	all := []launcher{
		{name: "os/exec", start: startExec},
		{name: "go-sdk", start: startGoSDK, ownsStdout: true},
		{name: "mcp-go", start: startMCPGo, ownsStdout: true},
	}
	for _, d := range proctree.DefaultDrivers() {
		all = append(all, backend(d))
	}
	return all
}

// usableLaunchers leaves out the backends that cannot work on this machine.
func usableLaunchers() []launcher {
	return slices.DeleteFunc(launchers(), func(l launcher) bool {
		if l.driver == nil {
			return false
		}
		_, err := testenv.Probe(l.driver, driver.Config{})
		return errors.Is(err, driver.ErrUnavailable)
	})
}

// startExec stops as exec.CommandContext does.
func startExec(argv []string, stdout io.Writer) (tree, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout = stdout
	return tree{wait: cmd.Wait, stop: func() error { return errors.Join(cmd.Process.Kill(), cmd.Wait()) }}, cmd.Start()
}

func startGoSDK(argv []string, _ io.Writer) (tree, error) {
	conn, err := (&mcp.CommandTransport{Command: exec.Command(argv[0], argv[1:]...)}).Connect(context.Background())
	if err != nil {
		return tree{}, err
	}
	return tree{wait: conn.Close, stop: conn.Close}, nil
}

func startMCPGo(argv []string, _ io.Writer) (tree, error) {
	stdio := transport.NewStdio(argv[0], nil, argv[1:]...)
	return tree{wait: stdio.Close, stop: stdio.Close}, stdio.Start(context.Background())
}

func backend(d proctree.Driver) launcher {
	return launcher{name: d.Name(), driver: d, start: func(argv []string, stdout io.Writer) (tree, error) {
		cmd := proctree.Command(argv[0], argv[1:]...)
		cmd.Stdout, cmd.Drivers = stdout, []proctree.Driver{d}
		return tree{wait: cmd.Wait, stop: func() error { return cmd.Stop(context.Background()) }}, cmd.Start()
	}}
}
