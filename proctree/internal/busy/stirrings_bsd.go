//go:build darwin || freebsd || netbsd || openbsd || (linux && imitatemacos)

package busy

// stirrings adds nothing, as processor time is counted finely here.
func stirrings(int) int64 { return 0 }
