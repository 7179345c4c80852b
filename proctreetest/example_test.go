//go:build unix

package proctreetest_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/goproctree/go-proctree/proctreetest"
)

func TestBuildScript(t *testing.T) {
	// Stopped, with all it starts, when the test ends.
	server := proctreetest.Command(t, "sh", "-c", "echo listening; sleep 30")
	proctreetest.Start(t, server, "log:listening")

	// Its output goes to the test's log. Without the wait, the test would fail
	// and name the process that leaked.
	script := proctreetest.Command(t, "sh", "-c", "echo building & wait")
	if err := script.Run(); err != nil {
		t.Fatal(err)
	}
}

func ExampleCommand() {
	_ = func(t *testing.T) { // a test function
		out, err := proctreetest.Command(t, "sh", "-c", "echo hello").Output()
		if err != nil || string(out) != "hello\n" {
			t.Errorf("got %q, %v", out, err)
		}
	}
}

func ExamplePort() {
	_ = func(t *testing.T) { // a test function
		server := proctreetest.Command(t, "python3", "-m", "http.server", "0")
		proctreetest.Start(t, server)
		url := fmt.Sprintf("http://localhost:%d/", proctreetest.Port(t, server))
		t.Log(url)
	}
}

func ExampleFailOnLeaks() {
	_ = func(t *testing.T) { // a test function
		proctreetest.FailOnLeaks(t)
		if err := exec.Command("sh", "-c", "sleep 50 &").Run(); err != nil {
			t.Fatal(err)
		}
	}
}

func ExampleMain() {
	_ = func(m *testing.M) { // TestMain
		proctreetest.Main(m)
	}
}
