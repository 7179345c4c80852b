package stream

import (
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// nullLife is how long the null device stays open after its last use. Opening it for
// each of a run of short commands would add a thirtieth to their cost.
const nullLife = 50 * time.Millisecond

var null struct {
	sync.Mutex
	files   map[int]*os.File // by flag
	users   int
	closing *time.Timer
}

// A Null is one command's use of the null device. The zero value is ready.
type Null struct{ using bool }

// Open returns the device for os.O_RDONLY or os.O_WRONLY. It is valid until Close.
func (n *Null) Open(flag int) (file *os.File, err error) {
	null.Lock()
	defer null.Unlock()
	if null.files == nil {
		null.files = map[int]*os.File{}
	}
	if !n.using {
		n.using = true
		null.users++
	}
	if file = null.files[flag]; file == nil {
		if file, err = os.OpenFile(os.DevNull, flag, 0); err == nil {
			null.files[flag] = file
		}
	}
	return file, err
}

// Close ends the use. It never fails.
func (n *Null) Close() error {
	null.Lock()
	defer null.Unlock()
	if !n.using {
		return nil
	}
	n.using = false
	null.users--
	switch {
	case wait.InBubble():
		closeUnusedNull()
	case null.closing == nil:
		null.closing = time.AfterFunc(nullLife, func() {
			null.Lock()
			defer null.Unlock()
			closeUnusedNull()
		})
	default:
		null.closing.Reset(nullLife)
	}
	return nil
}

// closeUnusedNull needs the lock.
func closeUnusedNull() {
	if null.users == 0 {
		for _, file := range null.files {
			_ = file.Close()
		}
		clear(null.files)
	}
}
