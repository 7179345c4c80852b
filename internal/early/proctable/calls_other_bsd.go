//go:build freebsd || netbsd || openbsd

package proctable

func newXNU() *xnu { return nil }
