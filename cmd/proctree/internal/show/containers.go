package show

// Containers gives a line to each container.
func Containers(ids []string) []string {
	lines := make([]string, len(ids))
	for i, id := range ids {
		lines[i] = "container " + id
	}
	return lines
}

// StoppedContainer says that a container had to be stopped.
func StoppedContainer(id string) string {
	return "container " + id + " outlasted its client, and was told to stop"
}
