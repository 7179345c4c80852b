//go:build unix

package proctree_test

// These are the examples of docs/guide.md.

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func Example_timeout() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	err := proctree.CommandContext(ctx, "sh", "-c", "sleep 50 | cat").Run()
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output: true
}

func Example_idleTimeout() {
	cmd := proctree.Command("sleep", "50")
	cmd.IdleTimeout = 100 * time.Millisecond
	if idle, ok := errors.AsType[*proctree.IdleError](cmd.Run()); ok {
		fmt.Println("silent:", idle.Members[0].Name)
	}
	// Output: silent: sleep
}

func Example_leaks() {
	cmd := proctree.Command("sh", "-c", "sleep 50 &")
	cmd.FailOnLeftovers = true
	if err := cmd.Run(); errors.Is(err, proctree.ErrLeftovers) {
		for _, p := range cmd.Result().Leftovers {
			fmt.Println("leaked:", p.Args)
		}
	}
	// Output: leaked: [sleep 50]
}

func Example_backgroundJob() {
	cmd := proctree.Command("sh", "-c", "sleep 50 & echo started")
	cmd.HoldLeftovers = true
	out, err := cmd.Output() // returns when the shell has exited
	if err != nil {
		log.Fatal(err)
	}
	jobs, _ := cmd.Members()
	fmt.Printf("%sjobs: %d\n", out, len(jobs))
	fmt.Println(cmd.Stop(context.Background()))
	// Output:
	// started
	// jobs: 1
	// <nil>
}

func Example_daemon() {
	cmd := proctree.Command("sh", "-c", "sleep 3 >/dev/null 2>&1 &")
	cmd.KeepLeftovers = true
	cmd.Settle = -1 // do not wait for the daemon to finish
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cmd.Result().EndedBy)
	// Output: release
}

// A reloader restarts a server whenever its source changes.
type reloader struct{ server *proctree.Cmd }

func (r *reloader) restart(ctx context.Context, command string) error {
	if r.server != nil {
		if err := r.server.Stop(ctx); err != nil {
			return err
		}
	}
	server := proctree.Command("sh", "-c", command)
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	if err := server.Start(); err != nil {
		return err
	}
	r.server = server
	return nil
}

func Example_liveReload() {
	var r reloader
	for range 3 {
		if err := r.restart(context.Background(), "sleep 50 | cat"); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(r.server.Stop(context.Background()))
	// Output: <nil>
}
