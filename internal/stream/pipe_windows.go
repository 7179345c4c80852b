package stream

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// interrupt ends a Read that is blocked on f. An anonymous pipe has no
// deadlines, and cancelling misses a Read that has yet to block, so the caller
// repeats it.
func interrupt(f *os.File) {
	_ = withHandle(f, func(h windows.Handle) error { return windows.CancelIoEx(h, nil) })
}

// interrupted reports whether err is the work of interrupt.
func interrupted(err error) bool { return errors.Is(err, windows.ERROR_OPERATION_ABORTED) }

func allowReads(*os.File) {}

// queued returns how many bytes are in the pipe. No Read may be under way:
// Windows would make the peek wait for it.
func queued(f *os.File) (int, error) {
	available, err := peek(f)
	if errors.Is(err, windows.ERROR_BROKEN_PIPE) { // empty, and no writer is left
		return 0, nil
	}
	return available, err
}

// readQueued is for terminals, which here have pipes.
func readQueued(*os.File) []byte { return nil }

func heldWhenEmpty(r *os.File) bool {
	_, err := peek(r)
	return err == nil
}

// hasWriter says yes of any open file: Windows does not tell without disturbing a Read.
func hasWriter(r *os.File) bool {
	return withHandle(r, func(windows.Handle) error { return nil }) == nil
}

// hasReader says no: Windows does not tell without a Write.
func hasReader(*os.File) bool { return false }

func peek(f *os.File) (int, error) {
	var available uint32
	err := withHandle(f, func(h windows.Handle) error {
		if ok, _, err := peekNamedPipe.Call(uintptr(h), 0, 0, 0, uintptr(unsafe.Pointer(&available)), 0); ok == 0 {
			return os.NewSyscallError("PeekNamedPipe", err)
		}
		return nil
	})
	return int(available), err
}

var compareObjectHandles = windows.NewLazySystemDLL("kernelbase.dll").NewProc("CompareObjectHandles")

// isCopy reports whether two handles stand for one open file.
func isCopy(a, b *os.File) (same bool) {
	_ = withHandle(a, func(first windows.Handle) error {
		return withHandle(b, func(second windows.Handle) error {
			if compareObjectHandles.Find() == nil {
				answer, _, _ := compareObjectHandles.Call(uintptr(first), uintptr(second))
				same = uint32(answer) != 0
			}
			return nil
		})
	})
	return same
}

func withHandle(f *os.File, use func(windows.Handle) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	if err := conn.Control(func(h uintptr) { useErr = use(windows.Handle(h)) }); err != nil {
		return err
	}
	return useErr
}

// openNull opens the null device for a child.
func openNull() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) }
