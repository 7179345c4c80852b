package run

import "os"

// memoryCeiling has no other source than the backend here.
func memoryCeiling(*os.ProcessState) int64 { return 0 }
