package helper

import (
	"syscall"
	"time"
)

// Launch asks a reaper to start the root.
type Launch struct {
	Path, Dir string
	Args, Env []string
	Files     []uintptr           // the reaper's own descriptors, or Closed
	Attr      syscall.SysProcAttr // only the fields that are listed below
	Ignored   []syscall.Signal    // in the root
	Watch     Watch               // all but its Root
}

func (l *Launch) fields(c *codec) {
	text(c, &l.Path)
	text(c, &l.Dir)
	list(c, &l.Args, text)
	list(c, &l.Env, text)
	list(c, &l.Files, number)
	list(c, &l.Ignored, number)
	l.Watch.fields(c)

	a := &l.Attr
	text(c, &a.Chroot)
	flag(c, &a.Setsid)
	flag(c, &a.Setpgid)
	number(c, &a.Pgid)
	flag(c, &a.Setctty)
	flag(c, &a.Noctty)
	number(c, &a.Ctty)
	number(c, &a.Pdeathsig)
	list(c, &a.AmbientCaps, number)
	credential(c, &a.Credential)
}

// Reaped is sent twice: when the root has exited, and when every member has.
type Reaped struct {
	Status   syscall.WaitStatus // the root's
	Usage    syscall.Rusage     // the root's
	CPU      time.Duration      // of all that have been reaped
	Resident int64              // bytes, of the largest of them; 0 if not known
}

func (r *Reaped) fields(c *codec) {
	number(c, &r.Status)
	number(c, &r.CPU)
	number(c, &r.Resident)
	u := &r.Usage
	numbers(c, &u.Utime.Sec, &u.Utime.Usec, &u.Stime.Sec, &u.Stime.Usec)
	numbers(c, &u.Maxrss, &u.Minflt, &u.Majflt, &u.Inblock, &u.Oublock, &u.Nvcsw, &u.Nivcsw) // Linux fills no others
}

func numbers[T int32 | int64](c *codec, values ...*T) {
	for _, v := range values {
		number(c, v)
	}
}
