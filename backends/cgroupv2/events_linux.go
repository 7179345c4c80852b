package cgroupv2

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
)

// recheck bounds a sleep on cgroup.events. The kernel delays an event that
// closely follows another, and drops it if the cgroup is removed meanwhile.
const recheck = 100 * time.Millisecond

// awaitEvent waits until a key of cgroup.events has the given value, or the
// cgroup is gone. It gives up after recheck, and reports which it was.
func awaitEvent(ctx context.Context, dir cgroupfs.Dir, key string, want int64) (reached bool, err error) {
	// Most waits are over before they begin, and need no poller.
	value, err := dir.Value("cgroup.events", key)
	if err == nil && value != want {
		err = pollEvents(ctx, dir, func(events []byte) bool { return cgroupfs.Value(events, key) == want })
	}
	switch {
	case err == nil, cgroupfs.Missing(err):
		return true, nil
	case ctx.Err() != nil, errors.Is(err, os.ErrDeadlineExceeded):
		return false, ctx.Err()
	}
	return false, err
}

// pollEvents sleeps in the runtime's poller, which holds no thread.
func pollEvents(ctx context.Context, dir cgroupfs.Dir, reached func(events []byte) bool) error {
	file, err := os.Open(dir.Path("cgroup.events"))
	if err != nil {
		return err
	}
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if err := file.SetReadDeadline(time.Now().Add(recheck)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	var readErr error
	err = conn.Read(func(fd uintptr) bool {
		var buf [128]byte
		var n int
		n, readErr = unix.Pread(int(fd), buf[:], 0)
		return readErr != nil || reached(buf[:n])
	})
	if err != nil {
		return err
	}
	return os.NewSyscallError("read cgroup.events", readErr)
}
