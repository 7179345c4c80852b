//go:build unix && (!linux || imitatemacos)

package proctable

import (
	"slices"
	"unsafe"
)

// A sysctlDialect is one system's way of describing processes through sysctl.
type sysctlDialect struct {
	layout *kinfoLayout

	all                    []int32 // names every process's record
	one                    func(pid int32) []int32
	group                  func(id int32) []int32 // nil where no sandbox tells it apart from all
	arguments, environment sysctlStrings

	// stringsSize, if set, names the size of buffer to offer for strings.
	stringsSize []int32

	// bootTime is set where the kernel adds the boot time to each start as it
	// reports it. The boot time moves when the clock is set, so we take it off.
	bootTime []int32
}

// sysctlStrings locates a process's block of NUL-terminated strings.
type sysctlStrings struct {
	name    func(pid int32) []int32
	extract func(answer []byte) []byte // nil if the answer is the block itself
}

const (
	ctlKern      = 1
	kernBootTime = 21
	kernProcAll  = 0
	kernProcPid  = 1
)

// darwinDialect follows xnu's bsd/kern/kern_sysctl.c.
//   - sysctl_prochandle lists zombies too. It gives nothing for an absent pid, and
//     ENOMEM for a short buffer. The record has no session and no usage.
//   - sysctl_procargsx omits the environment of a restricted program. It fills a
//     short buffer with the block's tail, and refuses one above kern.argmax.
func darwinDialect() sysctlDialect {
	const kernArgMax, kernProc, kernProcPgrp, kernProcArgs2 = 8, 14, 2, 49
	procArgs := func(pid int32) []int32 { return []int32{ctlKern, kernProcArgs2, pid} }
	return sysctlDialect{
		layout:      &darwinLayout,
		all:         []int32{ctlKern, kernProc, kernProcAll},
		one:         func(pid int32) []int32 { return []int32{ctlKern, kernProc, kernProcPid, pid} },
		group:       func(id int32) []int32 { return []int32{ctlKern, kernProc, kernProcPgrp, id} },
		stringsSize: []int32{ctlKern, kernArgMax},
		arguments:   sysctlStrings{procArgs, func(b []byte) []byte { args, _ := splitProcArgs(b); return args }},
		environment: sysctlStrings{procArgs, func(b []byte) []byte { _, env := splitProcArgs(b); return env }},
	}
}

// freebsdDialect follows sys/kern/kern_proc.c.
//   - sysctl_kern_proc lists zombies too.
//   - fill_kinfo_proc_only adds the present boot time to the uptime at fork.
//   - get_ps_strings gives NUL-terminated strings, but p_candebug (kern_prot.c)
//     refuses them during an exec.
func freebsdDialect() sysctlDialect {
	const kernProc, kernProcArgs, kernProcProc, kernProcEnv = 14, 7, 8, 35
	about := func(what int32) func(int32) []int32 {
		return func(pid int32) []int32 { return []int32{ctlKern, kernProc, what, pid} }
	}
	return sysctlDialect{
		layout:      &freebsdLayout,
		all:         []int32{ctlKern, kernProc, kernProcProc}, // KERN_PROC_ALL lists threads
		one:         about(kernProcPid),
		arguments:   sysctlStrings{name: about(kernProcArgs)},
		environment: sysctlStrings{name: about(kernProcEnv)},
		bootTime:    []int32{ctlKern, kernBootTime},
	}
}

// netbsdDialect follows sys/kern/kern_proc.c.
//   - sysctl_doeproc lists zombies too, and cuts each record to the size asked for.
//   - fill_kproc2 withholds the start of a zombie, and of a process whose reference
//     lock is held, as in exec. p_realstat is the process's state, p_stat a thread's.
//   - sysctl_kern_proc_args gives EBUSY while that lock is held.
func netbsdDialect() sysctlDialect {
	const kernProc2, kernProcArgs = 47, 48
	return sizedDialect(&netbsdLayout, kernProc2, kernProcArgs, nil)
}

// openbsdDialect follows sys/kern/kern_sysctl.c.
//   - sysctl_doproc lists zombies too, and cuts each record to the size asked for.
//   - fill_kproc adds the boot time to a start. A zombie has no start, and the
//     session is 0 once its leader is gone.
//   - sysctl_proc_args gives pointers and then strings, or EBUSY during an exec.
func openbsdDialect() sysctlDialect {
	const kernProc, kernProcArgs = 66, 55
	d := sizedDialect(&openbsdLayout, kernProc, kernProcArgs, afterPointers)
	d.bootTime = []int32{ctlKern, kernBootTime}
	return d
}

// sizedDialect is the form that NetBSD and OpenBSD share, in which the caller
// gives the size of a record and how many it wants.
func sizedDialect(layout *kinfoLayout, kernProc, kernProcArgs int32, extract func([]byte) []byte) sysctlDialect {
	const kernProcArgv, kernProcEnv, anyNumber = 1, 3, 1<<31 - 1
	size := int32(layout.size)
	about := func(what int32) func(int32) []int32 {
		return func(pid int32) []int32 { return []int32{ctlKern, kernProcArgs, pid, what} }
	}
	return sysctlDialect{
		layout:      layout,
		all:         []int32{ctlKern, kernProc, kernProcAll, 0, size, anyNumber},
		one:         func(pid int32) []int32 { return []int32{ctlKern, kernProc, kernProcPid, pid, size, 1} },
		arguments:   sysctlStrings{about(kernProcArgv), extract},
		environment: sysctlStrings{about(kernProcEnv), extract},
	}
}

// splitProcArgs takes apart macOS's KERN_PROCARGS2: argc, the program's path,
// NUL padding, argc arguments, then the environment.
//
// An empty first argument looks like padding, so the first variable then passes
// for an argument, as it does in ps. No argument is ever taken for a variable.
func splitProcArgs(answer []byte) (arguments, environment []byte) {
	if len(answer) < 4 {
		return nil, nil
	}
	argc := nativeEndian[uint32](answer)
	arguments = afterNUL(answer[4:])
	for len(arguments) > 0 && arguments[0] == 0 {
		arguments = arguments[1:]
	}
	for environment = arguments; argc > 0 && len(environment) > 0; argc-- {
		environment = afterNUL(environment)
	}
	return arguments[:len(arguments)-len(environment)], environment
}

func afterNUL(block []byte) []byte {
	if i := slices.Index(block, 0); i >= 0 {
		return block[i+1:]
	}
	return nil
}

// afterPointers skips the NULL-terminated array that begins OpenBSD's answers.
func afterPointers(answer []byte) []byte {
	const size = unsafe.Sizeof(uintptr(0))
	for len(answer) >= int(size) {
		pointer := [size]byte(answer)
		if answer = answer[size:]; pointer == [size]byte{} {
			return answer
		}
	}
	return nil
}
