//go:build darwin || freebsd || netbsd || openbsd

package footprint

// share cannot tell which pages are shared.
func share(_ int, resident int64) int64 { return resident }
