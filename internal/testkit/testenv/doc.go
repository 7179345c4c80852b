// Package testenv says whether a test can run on this machine, and gives it a
// process, a mount namespace or a cgroup of its own.
package testenv
