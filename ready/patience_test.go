package ready

import "time"

func init() {
	strangerPatience = 300 * time.Millisecond
	outputPatience, hangUpPatience = 2*time.Second, 2*time.Second // for a busy machine
}
