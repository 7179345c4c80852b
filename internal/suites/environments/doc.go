// Package environments runs the backends in the places where users are:
// containers, sandboxes and unprivileged accounts. It builds each place from
// namespaces and a cgroup of its own, so it needs root on Linux and a static
// test binary:
//
//	CGO_ENABLED=0 go test -tags environments ./internal/suites/environments
package environments
