package run

import (
	"errors"
	"os"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/proctree"
)

func (r *request) stopFlags() []cli.Flag {
	o := &r.options
	return []cli.Flag{
		cmdline.DurationFlag("timeout", "stop the tree if the command runs for longer than `DURATION` (default: never)", &r.timeout),
		cmdline.DurationFlag("idle-timeout", "stop the tree if it writes nothing for `DURATION` (default: never)", &o.IdleTimeout),
		cmdline.SwitchFlag("preserve-status", "exit with the command's status even after a timeout", &r.preserveStatus, "p"),
		cmdline.SwitchFlag("foreground", "GNU timeout's, and of no effect: the command can always use the terminal", new(bool), "f"),
		cmdline.SwitchFlag("verbose", "GNU timeout's, and of no effect: a timeout and a kill are always told of", new(bool), "v"),
		cmdline.Aliased(cmdline.Flag("signal", "ask the tree to exit with `SIGNAL` (default: TERM)", &o.StopSignal, cmdline.ParseSignal), "s"),
		cmdline.WaitFlag("grace", "wait `DURATION` between asking the tree to exit and killing it (default: "+proctree.DefaultGrace.String()+")", &o.Grace),
		// To GNU timeout 0 means no kill, which we cannot promise. Here it is the default grace.
		cmdline.Aliased(cmdline.DurationFlag("kill-after", "GNU timeout's name for --grace `DURATION`", &o.Grace), "k"),
		cmdline.SingleFlag("dump-signal", "send `SIGNAL`, such as QUIT, for stack dumps before asking the tree to exit", &o.DumpSignal, cmdline.ParseSignal),
		cmdline.SwitchFlag("root-first", "ask the command first, for one that stops its children in its own way", &o.RootFirst),
		cmdline.Flag("forward", "pass `SIGNAL`, such as HUP, to the command and go on running; repeatable", &r.forward, r.addForwarded),
	}
}

func (r *request) addForwarded(text string) ([]os.Signal, error) {
	sig, err := cmdline.ParseSignal(text)
	if err == nil && !signals.AsksToEnd(sig) && signals.Name(sig.(syscall.Signal)) != "SIGWINCH" {
		err = errors.New("that signal cannot be passed on")
	}
	return append(r.forward, sig), err
}

func (r *request) leakFlags() []cli.Flag {
	o := &r.options
	return append([]cli.Flag{
		cmdline.WaitFlag("settle", "give other processes `DURATION` to finish after the command exits (default: "+proctree.DefaultSettle.String()+", or up to 30s while one is working)", &o.Settle),
		cmdline.SwitchFlag("fail-on-leak", "exit with 123 if a process outlasts the command", &r.failOnLeak),
		cmdline.RepeatedFlag("allow-leak", "do not count a leftover as a leak if `NAME` is the name or path of its program or script; repeatable", &r.allowedLeaks),
		cmdline.SwitchFlag("keep-leftovers", "let processes that outlast the command run on", &o.KeepLeftovers),
		cmdline.KeepContainerFlag(&r.keepContainer),
	}, cmdline.KeepFlags(o)...)
}

func (r *request) outputFlags() []cli.Flag {
	return []cli.Flag{
		cmdline.SwitchFlag("pty", "give the command a terminal of its own, for colour and prompts", &r.pty),
		cmdline.SwitchFlag("stats", "print the time, CPU and peak memory on stderr", &r.stats),
		cmdline.SingleFlag("report", "write a JSON report to `FILE`, in which {package} names the working directory and the command", &r.reportPath, cmdline.ParsePath),
	}
}

func (r *request) backendFlags() []cli.Flag {
	o := &r.options
	return []cli.Flag{
		cmdline.Flag("memory", "limit the tree's memory to `SIZE`", &o.Limits.Memory, cmdline.ParseSize),
		cmdline.Flag("processes", "limit the tree to `N` processes; Linux counts threads", &o.Limits.Processes, cmdline.ParseCount),
		cmdline.Flag("cpus", "limit the tree to the time of `N` processors, such as 0.5", &o.Limits.CPUs, cmdline.ParseCPUs),
		cmdline.SwitchFlag("sampled-limits", "keep to --memory and --processes by measuring the tree, which needs no cgroup", &o.SampledLimits),
		cmdline.Flag("cgroup-parent", "make the tree's cgroup in `DIR` (Linux)", &r.cgroupParent, cmdline.ParsePath),
		cmdline.BackendFlag(&o.Drivers),
		cmdline.Flag("require", "fail unless the backend has each guarantee in `LIST`: graceful, tracked, contained, dies-with-host",
			&o.Require, func(list string) (proctree.Guarantees, error) { return cmdline.AddGuarantees(o.Require, list) }),
		cmdline.SwitchFlag("no-helper", "start no helper process, and accept fewer guarantees", &o.NoHelper),
	}
}
