package proctable

// A PipeID is the same for both ends of a pipe, in every process.
type PipeID string

// An Output is a process's hold on the writing end of a pipe.
type Output struct {
	Pipe        PipeID
	Redirection bool // it is only for writing, and stays open in an exec
}

// A Flow is the state of a pipe.
type Flow struct {
	Unread int  // bytes
	Broken bool // it is held for writing, and has no reader
}
