//go:build !linux

package run

func checkReplaceable(string) error { return nil }
