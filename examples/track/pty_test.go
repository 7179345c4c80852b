//go:build unix

package track_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os/exec"
	"strings"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/proctree"
)

// Killing the shell leaves its job, which ignores the hang-up. The tree still has it.
func Example_pty() {
	cmd := exec.Command("sh", "-c", "trap '' HUP; sleep 50 & echo started; wait")
	tree, err := proctree.Track(cmd, proctree.Options{})
	if err != nil {
		log.Fatal(err)
	}
	terminal, err := pty.Start(cmd)
	if err != nil {
		log.Fatal(err)
	}
	defer terminal.Close()
	line, _ := bufio.NewReader(terminal).ReadString('\n')
	fmt.Println(strings.TrimSpace(line))

	_, _ = cmd.Process.Kill(), cmd.Wait()
	left, _ := tree.Members()
	fmt.Println("left by the kill:", len(left))
	fmt.Println(tree.Stop(context.Background()))
	left, _ = tree.Members()
	fmt.Println("left by the stop:", len(left))
	// Output:
	// started
	// left by the kill: 1
	// <nil>
	// left by the stop: 0
}
