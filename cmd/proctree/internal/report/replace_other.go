//go:build !linux

package report

func checkReplaceable(string) error { return nil }
