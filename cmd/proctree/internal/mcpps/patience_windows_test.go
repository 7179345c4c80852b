package mcpps

import "time"

func init() { pipePatience = 1500 * time.Millisecond } // for a busy machine
