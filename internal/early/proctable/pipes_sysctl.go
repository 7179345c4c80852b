//go:build unix && (!linux || imitatemacos)

package proctable

import "strconv"

// Only macOS tells of a process's pipes, and not of named ones. The calls and records are
// those of <sys/proc_info.h>.

// PipeAt returns the pipe at one of pid's descriptors, or "".
func PipeAt(pid, fd int) PipeID { return readPipe(pid, fd).id }

// Outputs returns the pipes that pid can write to.
func Outputs(pid int) (outputs []Output) {
	const infoDescriptors, entrySize, typePipe, most = 1, 8, 6, 1024
	x, list := kernelTable().xnu, make([]byte, most*entrySize)
	if x == nil {
		return nil
	}
	n, err := x.procInfo(callPidInfo, pid, infoDescriptors, 0, list)
	for i := 0; err == nil && i+entrySize <= min(n, len(list)); i += entrySize {
		if nativeEndian[uint32](list[i+4:]) != typePipe {
			continue
		}
		if end := readPipe(pid, int(nativeEndian[uint32](list[i:]))); end.writes && end.id != "" {
			outputs = append(outputs, Output{end.id, end.inherited})
		}
	}
	return outputs
}

// FlowAt looks at pid's stdin or stdout. It reports false if that is no pipe.
func FlowAt(pid, fd int) (flow Flow, ok bool) {
	end := readPipe(pid, fd)
	return end.Flow, end.id != "" || end.Broken
}

type pipeEnd struct {
	Flow
	id                PipeID // the handle of the reading end
	writes, inherited bool
}

// readPipe decodes struct pipe_fdinfo.
func readPipe(pid, fd int) (end pipeEnd) {
	const callDescriptorInfo, infoPipe, forWriting, closeOnExec = 3, 6, 2, 2
	var info [184]byte
	x := kernelTable().xnu
	if x == nil {
		return end
	}
	if n, err := x.procInfo(callDescriptorInfo, pid, infoPipe, uintptr(fd), info[:]); err != nil || n != len(info) {
		return end
	}
	end.writes = nativeEndian[uint32](info[0:])&forWriting != 0     // fi_openflags
	end.inherited = nativeEndian[uint32](info[4:])&closeOnExec == 0 // fi_status
	end.Unread = int(nativeEndian[int64](info[112:]))               // vst_size
	handle := nativeEndian[int64](info[160:])                       // pipe_handle
	if end.writes {
		handle = nativeEndian[int64](info[168:]) // pipe_peerhandle
	}
	if end.Broken = handle == 0; !end.Broken {
		end.id = PipeID(strconv.FormatInt(handle, 16))
	}
	return end
}
