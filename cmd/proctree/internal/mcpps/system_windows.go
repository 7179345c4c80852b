package mcpps

import (
	"errors"
	"time"
	"unsafe"

	psutil "github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/winproc"
)

func listProcesses() ([]process, error) {
	entries, err := winproc.Snapshot()
	table := make([]process, len(entries))
	for i, e := range entries {
		// What cannot be read is empty, and matches no server.
		dir, _ := (&psutil.Process{Pid: int32(e.Pid)}).Cwd()
		table[i] = process{pid: e.Pid, words: winproc.Arguments(e.Pid), dir: dir, resident: e.Resident}
		table[i].variable = func(name string) string {
			env, _ := winproc.Environ(e.ID)
			value, _ := environ.Get(env, name)
			return value
		}
	}
	return table, err
}

// isStrangers reports whether pid is another user's.
func isStrangers(pid int) bool {
	h, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid))
	if err == nil {
		_ = windows.CloseHandle(h)
	}
	return errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

func peersOf(pid int) (stdin, stdout proctable.Peer) {
	in, out, err := winproc.CopyStdio(pid)
	if err != nil {
		return proctable.PeerUnknown, proctable.PeerUnknown
	}
	if stdin = pipePeer(in); stdin != proctable.PeerClosed {
		_ = windows.CloseHandle(out)
		return stdin, proctable.PeerUnknown
	}
	return stdin, pipePeer(out)
}

// pipeTimeout is how long a pipe has to answer. Too short a time would hide an orphan
// on a busy machine. The copies that are in use wait it out together.
const pipeTimeout = 1500 * time.Millisecond

// pipePeer closes h. A question about a pipe waits for any read of it that is under
// way, and a read can be under way only while the other end is held.
func pipePeer(h windows.Handle) proctable.Peer {
	answer := make(chan proctable.Peer, 1)
	go func() {
		defer windows.CloseHandle(h)
		answer <- askPipe(h)
	}()
	select {
	case l := <-answer:
		return l
	case <-time.After(pipeTimeout):
		return proctable.PeerOpen
	}
}

var ntQueryInformationFile = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryInformationFile")

func askPipe(h windows.Handle) proctable.Peer {
	const pipeLocalInformation, closing = 24, 4 // FilePipeLocalInformation, FILE_PIPE_CLOSING_STATE
	if kind, _ := windows.GetFileType(h); kind != windows.FILE_TYPE_PIPE {
		return proctable.NoPeer
	}
	var info struct {
		_        [8]uint32
		state, _ uint32
	}
	var io windows.IO_STATUS_BLOCK
	status, _, _ := ntQueryInformationFile.Call(uintptr(h), uintptr(unsafe.Pointer(&io)),
		uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info), pipeLocalInformation)
	switch {
	case status != 0:
		return proctable.PeerUnknown
	case info.state == closing:
		return proctable.PeerClosed
	}
	return proctable.PeerOpen
}
