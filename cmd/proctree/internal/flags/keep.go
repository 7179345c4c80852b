package flags

import (
	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/proctree"
)

// Keep returns the flags that choose which programs a tree spares.
func Keep(o *proctree.Options) []cli.Flag {
	return []cli.Flag{
		Repeated("keep", "spare a program or script called `NAME` below the root, and what it starts; repeatable", &o.Keep),
		Switch("keep-nothing", "end the user's own programs too, such as tmux or a browser that the tree started", &o.KeepNothing),
	}
}
