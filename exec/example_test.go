//go:build unix

package exec_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	osexec "os/exec"
	"time"

	"github.com/goproctree/go-proctree/exec"
)

// With os/exec this would take 50 seconds, and leave sleep and cat running.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_, err := exec.CommandContext(ctx, "sh", "-c", "sleep 50 | cat").Output()
	fmt.Println(err)
	// Output: signal: killed
}

func ExampleCmd_Tree() {
	cmd := exec.Command("sh", "-c", "sleep 50 & echo started")
	cmd.Options.Settle = time.Second
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrWaitDelay) {
		fmt.Printf("%sstopped: %s\n", out, cmd.Tree().Result().Leftovers[0].Name)
	}
	// Output:
	// started
	// stopped: sleep
}

func ExampleProcess_Release() {
	cmd := exec.Command("sleep", "0.1") // a daemon, or a browser
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cmd.Process.Release())
	// Output: <nil>
}

func ExampleFrom() {
	built := osexec.Command("echo", "hello") // by another package
	cmd, err := exec.From(built)
	if err != nil {
		log.Fatal(err)
	}
	out, err := cmd.Output()
	fmt.Printf("%q %v\n", out, err)
	// Output: "hello\n" <nil>
}
