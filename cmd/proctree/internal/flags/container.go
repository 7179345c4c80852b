package flags

import "github.com/urfave/cli/v3"

// KeepContainer is the flag that turns package container off.
func KeepContainer(keep *bool) cli.Flag {
	return Switch("keep-container", `leave the container of a "docker run" or "podman run" alone`, keep)
}
