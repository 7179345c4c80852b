package stub

import (
	"cmp"
	"unsafe"
)

// A step is one system call, and the steps that follow it. A nil step ends the script.
type step struct {
	call   uintptr
	args   [6]uintptr
	result *int // gets what the call returns, unless that is 0; a failure is -errno

	failed, zero, positive *step
}

// A script owns the memory that its steps point to.
type script struct {
	steps  []step // the latest block, which never moves
	held   []unsafe.Pointer
	unused int // takes the results that nobody reads
}

// step returns a new step that is followed by nothing.
func (s *script) step(call uintptr, args ...uintptr) *step {
	if len(s.steps) == cap(s.steps) {
		s.steps = make([]step, 0, 104)
		s.held = append(s.held, unsafe.Pointer(unsafe.SliceData(s.steps)))
	}
	s.steps = append(s.steps, step{call: call, result: &s.unused})
	st := &s.steps[len(s.steps)-1]
	copy(st.args[:], args)
	return st
}

// address puts what p points to on the heap, and keeps it there as long as s.
func address[T any](s *script, p *T) uintptr {
	s.held = append(s.held, unsafe.Pointer(p))
	return uintptr(unsafe.Pointer(p))
}

// into keeps the step's result.
func (st *step) into(result *int) *step {
	st.result = result
	return st
}

// arg is where an earlier step can put this one's argument.
func (st *step) arg(i int) *int { return (*int)(unsafe.Pointer(&st.args[i])) }

// sequence links steps in order and returns the first. It leaves alone the
// branches that are set, and those of the last step. A nil onFailure carries on.
func sequence(onFailure *step, steps ...*step) *step {
	for i, st := range steps[:len(steps)-1] {
		next := steps[i+1]
		st.failed, st.zero, st.positive = cmp.Or(st.failed, onFailure, next), cmp.Or(st.zero, next), cmp.Or(st.positive, next)
	}
	return steps[0]
}
