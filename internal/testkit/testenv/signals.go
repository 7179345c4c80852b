package testenv

import (
	"os"
	"os/signal"
)

// Unignore lets children feel sig though the test began with it ignored, as under
// nohup or in a shell's background job. It catches sig, since that is not inherited.
func Unignore(sig os.Signal) {
	if signal.Ignored(sig) {
		signal.Notify(make(chan os.Signal, 1), sig)
	}
}
