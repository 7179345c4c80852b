package mcpps

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/proctree"
)

// A wrapper is an on-demand "proctree mcp run".
type wrapper struct {
	exitWait, grace time.Duration
	keep            []string
	keepNothing     bool

	alike []int // the processes that are like its server
}

// onDemandWrapper reads a command line as "mcp run" itself would. It returns nil for any
// that is not an on-demand wrapper's.
func onDemandWrapper(words []string) *wrapper {
	if _, wrapped := mcpfile.Wrapped(words); !wrapped {
		return nil
	}
	run, err := cmdline.Parse(cmdline.Group("mcp", "", mcprun.Command()), words)
	if err != nil || !run.Bool("on-demand") {
		return nil
	}
	return &wrapper{
		exitWait:    max(run.Value("exit-wait").(time.Duration), 0),
		grace:       max(cmp.Or(run.Value("grace").(time.Duration), proctree.DefaultGrace), 0),
		keep:        run.Value("keep").([]string),
		keepNothing: run.Bool("keep-nothing"),
	}
}

// A serverTree is an on-demand wrapper's tree, in which those programs are spared that it spares.
type serverTree struct {
	*engine.Attached
	alike []int
}

func (c *running) openServerTree() (serverTree, error) {
	tree, err := engine.Attach(c.Pid, engine.Options{Keep: c.wrapper.keep, KeepNothing: c.wrapper.keepNothing})
	return serverTree{tree, c.wrapper.alike}, err
}

// processes lists those of the server that is running, if any is.
func (t serverTree) processes() ([]engine.Process, error) {
	members, err := t.Members() // which has no helpers
	members = slices.DeleteFunc(members, func(p engine.Process) bool { return p.Pid == t.Root().Pid || supervise.IsKeyListener(p.Args) })
	for _, p := range t.Spared() {
		if slices.Contains(t.alike, p.Pid) { // the server itself only seems spared, as node does under --keep node
			members = append(members, p)
		}
	}
	return members, err
}

// markAsleep takes the copies before those inside others are dropped.
func markAsleep(found []*running) {
	var listing sync.WaitGroup // at once, to share the scans
	for _, c := range found {
		if !c.OnDemand {
			continue
		}
		for _, other := range found {
			if other.sharesServerWith(c) {
				c.wrapper.alike = append(c.wrapper.alike, other.Pid)
			}
		}
		listing.Go(func() {
			if tree, err := c.openServerTree(); err == nil {
				defer tree.Close()
				server, err := tree.processes()
				c.Asleep = err == nil && len(server) == 0
			}
		})
	}
	listing.Wait()
}
