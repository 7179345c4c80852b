// Package ps is "proctree ps". It finds the running trees that a command line names,
// for "proctree kill" too.
package ps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree"
)

// A listing is what --json prints.
type listing struct {
	Version   int   `json:"version"`
	Processes []row `json:"processes"`
}

// A row is one process. What the system does not tell is null.
type row struct {
	console.Process
	Depth       int       `json:"depth"`
	AgeSeconds  *float64  `json:"age_seconds"`
	MemoryBytes *int64    `json:"memory_bytes"`
	CPUSeconds  *float64  `json:"cpu_seconds"`
	Ports       []uint16  `json:"ports"` // those that it listens on, over TCP
	Bound       []binding `json:"bound"`

	node
}

// A binding is a port that a process holds.
type binding struct {
	Port     uint16         `json:"port"`
	Protocol ports.Protocol `json:"protocol"`
}

// Command returns the command, for main to register.
func Command() *cli.Command {
	var (
		choice Choice
		asJSON bool
	)
	return &cli.Command{
		Name:      "ps",
		Usage:     "show a running process and all its descendants",
		UsageText: "proctree ps [--json] (PID... | --port N...)",
		Description: `With --port it shows whatever has the ports bound, over TCP or UDP.

Examples:
  proctree ps --port 3000 3001
  proctree ps --json 4242`,
		HideHelpCommand: true,
		Flags:           []cli.Flag{choice.Flag(), cmdline.SwitchFlag("json", "print one JSON object", &asJSON)},
		Action: func(_ context.Context, c *cli.Command) error {
			if err := choice.Read(c); err != nil {
				return err
			}
			if len(choice.Ports) > 0 {
				return showPorts(console.New(c), choice.Ports, asJSON)
			}
			return show(choice.Pids, asJSON)
		},
	}
}

// showPorts fails if all the ports are free, or if one has a holder that cannot be shown.
func showPorts(out console.Console, numbers []uint16, asJSON bool) error {
	found, err := LookUp(numbers)
	if err != nil {
		return err
	}
	var failures []error
	pids := HolderPids(found)
	for _, port := range found {
		if _, err := port.Obstacle(); err != nil {
			failures = append(failures, err)
		} else if free := fmt.Errorf("port %d is free", port.Number); len(pids) == 0 {
			failures = append(failures, free)
		} else if len(port.Holders) == 0 {
			out.Say(hclog.Warn, free.Error(), nil)
		}
	}
	if len(pids) > 0 {
		failures = append(failures, show(pids, asJSON))
	}
	return errors.Join(failures...)
}

func show(pids []int, asJSON bool) error {
	trees, failures := Attach(pids, proctree.Options{KeepNothing: true}, func(*proctree.Attached) error { return nil })
	if len(failures) > 0 {
		return failures[0]
	}
	rows, err := measure(trees)
	if err != nil {
		return err
	}
	if asJSON {
		return console.PrintJSON(os.Stdout, listing{Version: 1, Processes: rows})
	}
	columns, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 if it is no terminal
	_, err = io.WriteString(os.Stdout, draw(rows, columns))
	return err
}

func measure(trees []Tree) ([]row, error) {
	var nodes []node
	for _, tree := range trees {
		nodes = append(nodes, arrange(tree.Root().Pid, tree.Processes)...)
	}
	pids := make([]int, len(nodes))
	for i, n := range nodes {
		pids[i] = n.process.Pid
	}
	used, err := procinfo.UsageOf(pids)
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(nodes))
	for i, n := range nodes {
		p := n.process
		rows[i] = row{Process: console.Processes([]proctree.Process{p})[0], Depth: n.depth, node: n}
		if !p.Started.IsZero() {
			rows[i].AgeSeconds = new(max(time.Since(p.Started), 0).Round(time.Millisecond).Seconds())
		}
		if u := used[p.Pid]; u != (procinfo.Usage{}) {
			rows[i].MemoryBytes, rows[i].CPUSeconds = &u.Resident, new(u.CPU.Seconds())
		}
	}
	return rows, addPorts(rows, pids)
}

// addPorts leaves them nil for a process whose ports cannot be known.
func addPorts(rows []row, pids []int) error {
	held, err := ports.HeldBy(pids)
	if err != nil && !errors.Is(err, os.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	byPid := map[int][]ports.Use{}
	for _, u := range held {
		byPid[u.Pid] = append(byPid[u.Pid], u)
	}
	for i := range rows {
		r := &rows[i]
		if err == nil || byPid[r.Pid] != nil {
			r.Ports, r.Bound = []uint16{}, []binding{}
		}
		for _, u := range byPid[r.Pid] {
			if u.Kind == ports.Listening {
				r.Ports = append(r.Ports, u.Port)
			}
			r.Bound = append(r.Bound, binding{u.Port, u.Protocol})
		}
		r.Bound = slices.Compact(r.Bound)
	}
	return nil
}
