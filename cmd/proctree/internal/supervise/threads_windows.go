package supervise

// ReserveThreads does nothing: Windows has no such limit.
func ReserveThreads() {}
