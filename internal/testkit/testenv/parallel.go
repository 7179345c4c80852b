package testenv

import (
	"flag"
	"strconv"
)

// RunAtOnce lets n parallel tests run at once, for a TestMain whose tests mostly wait.
// A -parallel flag still has the last word.
func RunAtOnce(n int) {
	if err := flag.Set("test.parallel", strconv.Itoa(n)); err != nil {
		panic(err)
	}
}
