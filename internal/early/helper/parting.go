//go:build unix

package helper

import (
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// execPause is how long a host may outlast its socket and still be taken for dying.
// After that it has called exec, and this is how often it is looked for.
const execPause = time.Second

// A hostProcess is a helper's parent. Its socket closes both when it dies and when it
// calls exec, and this tells the two apart.
type hostProcess struct {
	pid  int
	exit proctable.ExitWatch
}

func findHost() hostProcess {
	pid := syscall.Getppid()
	return hostProcess{pid, proctable.WatchExit(pid)}
}

func (h hostProcess) dead() bool { return syscall.Getppid() != h.pid }

func (h hostProcess) diesSoon() bool {
	for pause := minPause; !h.dead() && pause < execPause/2; pause *= 2 {
		rawfile.Sleep(pause)
	}
	return h.dead()
}

// A parting applies each tree's Fate once the host's socket has closed.
type parting struct {
	host hostProcess
	kept []update // for as long as the host's pid lasts
}

// begin takes the last word on each tree. It returns the news for the ladder, which is
// to end some trees and forget the others. One that the host had begun to end is ended.
func (p *parting) begin(last []update) (news []update) {
	dead := !slices.ContainsFunc(last, func(u update) bool { return u.Fate.SurvivesExec && !u.Fate.Outlives }) || p.host.diesSoon()
	for _, u := range last {
		switch ending := u.Action > Await || u.Begun; {
		case ending, !u.Fate.Outlives && (dead || !u.Fate.SurvivesExec):
			news = append(news, p.bereave(u))
			continue
		case u.Fate.Outlives:
			letGo(&u.Watch)
		default:
			u.RootReaped = true // the host's new program may do that at any time
			p.kept = append(p.kept, u)
		}
		news = append(news, update{Watch: Watch{Slot: u.Slot}})
	}
	return news
}

// finish is a [source] of the kept trees. It waits for the host's death, and meanwhile
// lets go of each tree whose root has exited. As one signal may be ending both, that
// takes two looks.
func (p *parting) finish(time.Duration) (news []update, hostDead bool) {
	exited := map[int]bool{}
	for len(p.kept) > 0 && !p.host.dead() {
		p.kept = slices.DeleteFunc(p.kept, func(u update) bool {
			if exited[u.Slot] {
				letGo(&u.Watch)
				return true
			}
			exited[u.Slot] = u.Root.Pid != 0 && !alive(u.Root)
			return false
		})
		rawfile.Sleep(execPause)
	}
	for _, u := range p.kept {
		news = append(news, p.bereave(u))
	}
	return news, true
}

// bereave marks a tree to be ended, in the time that its Fate gives it.
func (p *parting) bereave(u update) update {
	u.hostDead, u.Linger = true, max(u.Linger, u.Fate.Working)
	if u.Fate.Allowed > 0 {
		u.Linger, u.Grace = u.Fate.Allowed, 0
	}
	if u.Fate.Interrupted > u.Linger {
		if sig := p.host.exit.Signal(); sig == syscall.SIGINT || sig == 0 && u.Fate.OnTerminal {
			u.Linger = u.Fate.Interrupted
		}
	}
	return u
}
