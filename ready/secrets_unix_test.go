//go:build unix

package ready_test

import (
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

func TestErrorsShowNoSecret(t *testing.T) {
	cmd := proctree.Command("/bin/sh", "-c", `echo "refused $API_KEY"; exit 1`)
	cmd.Env = []string{"API_KEY=s3cr3t-a"}
	cmd.Cleanup = []proctree.Cleanup{{Args: []string{"/bin/sh", "-c", `echo "denied $2" >&2; exit 1`, "sh", "--token", "s3cr3t-b"}}}
	err := ready.Start(t.Context(), cmd, "log:password=s3cr3t-c")
	if err == nil || strings.Contains(err.Error(), "s3cr3t") || !strings.Contains(err.Error(), "refused ${API_KEY}") || !strings.Contains(err.Error(), "denied ***") {
		t.Errorf("got %v", err)
	}
	if c, err := ready.Parse("https://s3cr3t@localhost/?key=s3cr3t&a=1"); err != nil || c.String() != "https://***@localhost/?key=***&a=1" {
		t.Errorf("got %v, %v", c, err)
	}
}
