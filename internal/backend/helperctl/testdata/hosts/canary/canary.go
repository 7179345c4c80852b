// Package canary imports os and sorts before this module's packages.
package canary

import "os"

func init() {
	if os.Getenv("PROCTREE_HELPER") != "" && os.Getuid() == os.Geteuid() {
		os.Exit(99)
	}
}
