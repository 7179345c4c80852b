package run

import (
	"errors"
	"os"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/flags"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/proctree"
)

func (r *request) stopFlags() []cli.Flag {
	o := &r.options
	return []cli.Flag{
		flags.Duration("timeout", "stop the tree if the command runs for longer than `DURATION` (default: never)", &r.timeout),
		flags.Duration("idle-timeout", "stop the tree if it writes nothing for `DURATION` (default: never)", &o.IdleTimeout),
		flags.Switch("preserve-status", "exit with the command's status even after a timeout", &r.preserveStatus),
		flags.Aliased(flags.Parsed("signal", "ask the tree to exit with `SIGNAL` (default: TERM)", &o.StopSignal, flags.ParseSignal), "s"),
		flags.Wait("grace", "wait `DURATION` between asking the tree to exit and killing it (default: "+proctree.DefaultGrace.String()+")", &o.Grace),
		// To GNU timeout 0 means no kill, which we cannot promise. Here it is the default grace.
		flags.Aliased(flags.Duration("kill-after", "GNU timeout's name for --grace `DURATION`", &o.Grace), "k"),
		flags.Parsed("dump-signal", "send `SIGNAL`, such as QUIT, for stack dumps before asking the tree to exit", &o.DumpSignal, flags.ParseSignal),
		flags.Switch("root-first", "ask the command first, for one that stops its children in its own way", &o.RootFirst),
		flags.Parsed("forward", "pass `SIGNAL`, such as HUP, to the command and go on running; repeatable", &r.forward, r.addForwarded),
	}
}

func (r *request) addForwarded(text string) ([]os.Signal, error) {
	sig, err := flags.ParseSignal(text)
	if err == nil && !signals.AsksToEnd(sig) && signals.Name(sig.(syscall.Signal)) != "SIGWINCH" {
		err = errors.New("that signal cannot be passed on")
	}
	return append(r.forward, sig), err
}

func (r *request) leakFlags() []cli.Flag {
	o := &r.options
	return append([]cli.Flag{
		flags.Wait("settle", "give other processes `DURATION` to finish after the command exits (default: "+proctree.DefaultSettle.String()+", or up to 30s while one is working)", &o.Settle),
		flags.Switch("fail-on-leak", "exit with 123 if a process outlasts the command", &r.failOnLeak),
		flags.Repeated("allow-leak", "do not count a leftover as a leak if `NAME` is the name or path of its program or script; repeatable", &r.allowedLeaks),
		flags.Switch("keep-leftovers", "let processes that outlast the command run on", &o.KeepLeftovers),
		flags.KeepContainer(&r.keepContainer),
	}, flags.Keep(o)...)
}

func (r *request) outputFlags() []cli.Flag {
	return []cli.Flag{
		flags.Switch("pty", "give the command a terminal of its own, for colour and prompts", &r.pty),
		flags.Switch("stats", "print the time, CPU and peak memory on stderr", &r.stats),
		flags.Parsed("report", "write a JSON report to `FILE`, in which {package} names the working directory and the command", &r.reportPath, flags.ParsePath),
	}
}

func (r *request) backendFlags() []cli.Flag {
	o := &r.options
	return []cli.Flag{
		flags.Parsed("memory", "limit the tree's memory to `SIZE`", &o.Limits.Memory, flags.ParseSize),
		flags.Parsed("processes", "limit the tree to `N` processes; Linux counts threads", &o.Limits.Processes, flags.ParseCount),
		flags.Parsed("cpus", "limit the tree to the time of `N` processors, such as 0.5", &o.Limits.CPUs, flags.ParseCPUs),
		flags.Switch("sampled-limits", "keep to --memory and --processes by measuring the tree, which needs no cgroup", &o.SampledLimits),
		flags.Parsed("cgroup-parent", "make the tree's cgroup in `DIR` (Linux)", &r.cgroupParent, flags.ParsePath),
		flags.Backend(&o.Drivers),
		flags.Parsed("require", "fail unless the backend has each guarantee in `LIST`: graceful, tracked, contained, dies-with-host",
			&o.Require, func(list string) (proctree.Guarantees, error) { return flags.AddGuarantees(o.Require, list) }),
		flags.Switch("no-helper", "start no helper process, and accept fewer guarantees", &o.NoHelper),
	}
}
