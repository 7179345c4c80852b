package ready

import "time"

func init() { strangerPatience = 300 * time.Millisecond }
