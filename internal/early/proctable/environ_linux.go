package proctable

import (
	"errors"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// In the middle of an exec, an environment reads as empty.
const (
	maxExecWaits  = 2000 // of a millisecond, in one scan
	maxEmptyReads = 8    // of a loaded program, since execs may follow one another
)

// readMarker fills in e's Marker and Opaque.
func (s *scanner) readMarker(e *Entry) error {
	for emptyReads := 0; emptyReads < maxEmptyReads; {
		block, err := readMemory(e.Pid, "environ", s.environ)
		if s.environ = block; len(block) > 0 {
			e.Marker = marker.Find(block)
			return nil
		}
		if err != nil && !denied(err) && !Gone(err) && !errors.Is(err, syscall.ENOENT) {
			return err
		}
		st, statErr := readStat(e.Pid)
		if statErr == nil && st.exiting() {
			if block = environOfAnyThread(e.Pid); len(block) > 0 {
				e.Marker = marker.Find(block)
				return nil
			}
			st, statErr = readStat(e.Pid) // in an exec, another thread takes the first one's place
		}
		switch {
		case statErr != nil:
			return statErr
		case st.exiting():
			s.sawDeath, e.Opaque = true, true
			return nil
		case st.codeStart == untraceable, s.waits == maxExecWaits && st.codeStart == 0:
			e.Opaque = true
			return nil
		case st.codeStart != 0 || st.Asleep:
			emptyReads++
			e.Opaque = emptyReads == maxEmptyReads && err != nil
		default:
			s.waits, emptyReads = s.waits+1, 0
			rawfile.Sleep(time.Millisecond)
		}
	}
	return nil
}

// environOfAnyThread serves a process whose first thread has exited.
func environOfAnyThread(pid int) []byte {
	threads, _ := rawfile.List(procPath(pid, "task")) // the process may be gone
	for _, thread := range threads {
		if block, _ := readMemory(pid, "task/"+thread+"/environ", nil); len(block) > 0 {
			return block
		}
	}
	return nil
}
