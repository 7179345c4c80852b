//go:build unix

package helper

import (
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

const maxSlots = 1 << 22

// runGuard listens until the host is dead, and then ends its trees.
//
// The socket closes only when the host and every child it was forking have
// exited or reached their exec. So by then each root is in its cgroup, or about
// to show its marker, and all that the host wrote beforehand has been read.
func runGuard(host rawfile.FD) {
	prepare(Guard)
	detach(host)
	if Send(host, &Hello{}) != nil {
		return
	}
	var victims []victim
	for _, frame := range listen(&batchReader{source: host}) {
		var w Watch
		switch {
		case decode(frame, &w) != nil:
		case w.Cgroup != "":
			victims = append(victims, newCgroupVictim(&w))
		case w.Token != "" || w.Root.Pid != 0:
			tree := &track.Tree{Table: proctable.System, Root: w.Root, Token: w.Token}
			tree.Remember(w.Members)
			if w.RootReaped {
				tree.RootReaped()
			}
			victims = append(victims, &trackedVictim{ladder: w.Ladder, tree: tree})
		}
	}
	endAll(victims)
}

// A batchReader lets messages gather between reads. Waking for each one would
// take processor time from a host that starts trees in quick succession.
type batchReader struct {
	source   reader
	buf      [4096]byte
	unread   []byte
	caughtUp bool
}

func (b *batchReader) Read(p []byte) (int, error) {
	if len(b.unread) == 0 {
		if b.caughtUp {
			rawfile.Sleep(5 * rawfile.Millisecond)
		}
		n, err := b.source.Read(b.buf[:])
		if n == 0 {
			return 0, err
		}
		b.unread, b.caughtUp = b.buf[:n], n < len(b.buf)
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// listen returns the last Watch for each slot. It keeps them encoded, in reused
// memory, so that the guard does not grow or collect garbage.
func listen(host reader) (slots [][]byte) {
	for frame := []byte(nil); ; {
		var err error
		if frame, err = readFrame(host, frame); err != nil || len(frame) < numberSize {
			return slots
		}
		slot := getNumber(frame)
		if slot < 0 || slot >= maxSlots {
			return slots
		}
		for int(slot) >= len(slots) {
			slots = append(slots, nil)
		}
		slots[slot] = append(slots[slot][:0], frame...)
	}
}
