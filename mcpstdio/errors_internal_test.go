package mcpstdio

import (
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/proctree"
)

func TestNoPartOfASecretIsQuoted(t *testing.T) {
	const secret = "0123456789"
	cmd := proctree.Command("server")
	cmd.Env = []string{"API_KEY=" + secret}
	for shift := range 20 {
		stderr := quoteStderr(cmd, []byte(secret+" "+strings.Repeat("x", stderrQuoted-shift)))
		stray := &StrayError{Line: []byte(strings.Repeat("x", strayQuoted-shift) + " a://u:" + secret + "@db")}
		if text := stderr + stray.Error(); strings.ContainsAny(text, secret) {
			t.Errorf("shifted by %d: %s", shift, text)
		}
	}
}
