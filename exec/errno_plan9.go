package exec

import "errors"

var errNoChild = errors.New("no living children")
