// Package describe tells people what a process is.
package describe

import "time"

// Info describes a process. A field that could not be read is zero.
type Info struct {
	Pid     int
	Parent  int
	Name    string
	Args    []string
	Started time.Time
}
