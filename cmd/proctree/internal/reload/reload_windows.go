package reload

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/procinfo"
)

// eventName is global, so that a request can come from another of the user's sessions. The
// event's default permissions keep other users out.
func eventName(p procinfo.Info) *uint16 {
	name, _ := windows.UTF16PtrFromString(fmt.Sprintf(`Global\proctree-reload-%d-%d`, p.Pid, p.Started.UnixNano())) // it has no NUL
	return name
}

// listen does nothing if the event cannot be made. A sender then sees that the server stays.
func listen(deliver func()) {
	self, _ := procinfo.Describe(os.Getpid())
	event, err := windows.CreateEvent(nil, 0, 0, eventName(self))
	if err != nil {
		return
	}
	go func() {
		for {
			if _, err := windows.WaitForSingleObject(event, windows.INFINITE); err != nil {
				return
			}
			deliver()
		}
	}()
}

func send(pid int, isWrapper func() bool) error {
	wrapper, alive := procinfo.Describe(pid)
	if !alive || !isWrapper() {
		return os.ErrProcessDone
	}
	event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, eventName(wrapper))
	if err == nil {
		defer windows.CloseHandle(event)
		return os.NewSyscallError("SetEvent", windows.SetEvent(event))
	}
	if !isWrapper() {
		return os.ErrProcessDone
	}
	if errors.Is(err, windows.ERROR_FILE_NOT_FOUND) {
		return nil // it is only starting, so it has no server
	}
	return os.NewSyscallError("OpenEvent", err)
}
