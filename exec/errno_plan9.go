package exec

import (
	"errors"
	"syscall"
)

const nullSignal = syscall.Note("")

var errNoChild = errors.New("no living children")
