package winproc

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// pseudoConsoles maps the File of each open PseudoConsole to it. A driver.Spec
// has room for files only.
var pseudoConsoles sync.Map

// A PseudoConsole is a ConPTY. Its methods are safe for concurrent use.
type PseudoConsole struct {
	// File stands for the console. A root that is given it as its standard output
	// starts on the console.
	File *os.File

	mu     sync.RWMutex
	handle windows.Handle // 0 once closed
}

// NewPseudoConsole makes a console that reads keys from in and draws on out. It
// keeps its own copies of both.
func NewPseudoConsole(rows, cols int, in, out *os.File) (*PseudoConsole, error) {
	if kernel32.NewProc("CreatePseudoConsole").Find() != nil {
		return nil, fmt.Errorf("a pseudo-console needs Windows 10 1809: %w", errors.ErrUnsupported)
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	c := &PseudoConsole{File: null}
	err = windows.CreatePseudoConsole(coord(rows, cols), windows.Handle(in.Fd()), windows.Handle(out.Fd()), 0, &c.handle)
	runtime.KeepAlive([]*os.File{in, out})
	if err != nil {
		_ = null.Close()
		return nil, os.NewSyscallError("CreatePseudoConsole", err)
	}
	pseudoConsoles.Store(null, c)
	return c, nil
}

func coord(rows, cols int) windows.Coord { return windows.Coord{X: int16(cols), Y: int16(rows)} }

// pseudoConsoleOf returns the console that a root with these files starts on, or nil.
func pseudoConsoleOf(files []*os.File) *PseudoConsole {
	if len(files) < 2 {
		return nil
	}
	found, _ := pseudoConsoles.Load(files[1])
	c, _ := found.(*PseudoConsole)
	return c
}

// OnPseudoConsole reports whether a root with these files starts on a pseudo-console.
func OnPseudoConsole(files []*os.File) bool { return pseudoConsoleOf(files) != nil }

// Resize changes the console's size.
func (c *PseudoConsole) Resize(rows, cols int) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.handle == 0 {
		return os.ErrClosed
	}
	return os.NewSyscallError("ResizePseudoConsole", windows.ResizePseudoConsole(c.handle, coord(rows, cols)))
}

// Close ends the console. It may wait until the console's output has been read.
func (c *PseudoConsole) Close() {
	c.mu.Lock()
	handle := c.handle
	c.handle = 0
	c.mu.Unlock()
	if handle != 0 {
		pseudoConsoles.Delete(c.File)
		_ = c.File.Close()
		windows.ClosePseudoConsole(handle)
	}
}

// attach has the process of s start on c. This attribute's value is the handle
// itself, which x/sys would keep in a Go pointer.
func (c *PseudoConsole) attach(s *startup) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	ok, _, err := kernel32.NewProc("UpdateProcThreadAttribute").Call(uintptr(unsafe.Pointer(s.attributes.List())), 0,
		windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, uintptr(c.handle), unsafe.Sizeof(c.handle), 0, 0)
	if ok == 0 {
		return os.NewSyscallError("UpdateProcThreadAttribute", err)
	}
	return nil
}
