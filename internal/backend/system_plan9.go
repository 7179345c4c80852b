package backend

// Shortage is never known here.
func Shortage(error) bool { return false }
