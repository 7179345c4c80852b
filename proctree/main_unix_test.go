//go:build unix

package proctree_test

import (
	"flag"
	"log"
	"testing"
)

// The tests mostly wait. The command line still has the last word.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
