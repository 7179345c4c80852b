package mcpps

import (
	"errors"
	"time"
	"unsafe"

	psutil "github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/winproc"
)

func listProcesses() ([]process, error) {
	entries, err := winproc.Snapshot()
	table := make([]process, len(entries))
	for i, e := range entries {
		// What cannot be read is empty, and matches no server.
		p := psutil.Process{Pid: int32(e.Pid)}
		line, _ := p.Cmdline()
		words, _ := windows.DecomposeCommandLine(line)
		dir, _ := p.Cwd()
		table[i] = process{pid: e.Pid, words: words, dir: dir, resident: e.Resident}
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

func linksOf(pid int) (stdin, stdout link) {
	in, out, err := winproc.CopyStdio(pid)
	if err != nil {
		return unknown, unknown
	}
	if stdin = pipeLink(in); stdin != hungUp {
		_ = windows.CloseHandle(out)
		return stdin, unknown
	}
	return stdin, pipeLink(out)
}

// pipePatience is how long a pipe has to answer. Tests lengthen it.
var pipePatience = 200 * time.Millisecond

// pipeLink closes h. A question about a pipe waits for any read of it that is under
// way, and a read can be under way only while the other end is held.
func pipeLink(h windows.Handle) link {
	answer := make(chan link, 1)
	go func() {
		defer windows.CloseHandle(h)
		answer <- askPipe(h)
	}()
	select {
	case l := <-answer:
		return l
	case <-time.After(pipePatience):
		return held
	}
}

var ntQueryInformationFile = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryInformationFile")

func askPipe(h windows.Handle) link {
	const pipeLocalInformation, closing = 24, 4 // FilePipeLocalInformation, FILE_PIPE_CLOSING_STATE
	if kind, _ := windows.GetFileType(h); kind != windows.FILE_TYPE_PIPE {
		return noPipe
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
		return unknown
	case info.state == closing:
		return hungUp
	}
	return held
}
