//go:build unix

package exec_test

import (
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	testenv.RunAtOnce(6)
	m.Run()
}
