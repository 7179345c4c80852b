package threads

// Reserve does nothing: Windows has no such limit.
func Reserve() {}
