//go:build !imitatemacos

package proctable

import "runtime"

// OS is runtime.GOOS, except in tests that imitate another system.
const OS = runtime.GOOS
