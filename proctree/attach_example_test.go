package proctree_test

import (
	"context"
	"log"
	"os/exec"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func ExampleAttach() {
	const pid = 4242
	tree, err := proctree.Attach(pid, proctree.Options{Grace: 5 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer tree.Close()
	if err := tree.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleTrack() {
	cmd := exec.Command("sh", "-c", "sleep 50 & sleep 50")
	tree, err := proctree.Track(cmd, proctree.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = tree.Stop(context.Background()) }()

	// Some library starts the command, and later kills only the shell.
	if err := cmd.Start(); err == nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
}
