//go:build guest && linux

package guest

import "testing"

const (
	greedy  = "dd if=/dev/zero of=/dev/null bs=100M count=1"
	limited = "proctree run --memory 32M -- " + greedy
	killed  = "memory limit of 32"
	where   = "cat /proc/self/cgroup"
)

func TestLimitsInALogin(t *testing.T) {
	const scope = "systemd-run --quiet --user --scope "
	const ownScope = `[^\n]*/proctree-\w+\.scope/[^\n]*\n`
	var script, pattern string // one login serves all
	for _, c := range []struct{ line, want string }{
		{limited + "; echo $?", killed + `[^\n]*\n137\n`},
		{"proctree run -- " + where, `[^\n]*/session-\w+\.scope\n`},
		{"for i in 1 2 3 4 5; do proctree run --cpus 0.5 --processes 50 -- " + where + "; done", "(" + ownScope + "){5}"},
		{scope + "proctree run --memory 32M -- " + where, ownScope},
		{scope + "--unit=mine -p Delegate=yes proctree run --memory 32M -- " + where, `[^\n]*/mine\.scope/proctree-\w+\n`},
		{"systemd-run --quiet --user --pipe --wait " + limited + "; echo $?", `[^\n]*Delegate=yes in run-\S+\.service[^\n]*\n125\n`},
		{"systemctl --user list-units --all --no-legend 'proctree-*'", "$"},
	} {
		script, pattern = script+c.line+"\n", pattern+c.want
	}
	login.expect(t, "exec 2>&1\n"+script, 0, pattern)
}

func TestLimitsInAService(t *testing.T) {
	const advice = `Delegate=yes and DelegateSubgroup= in run-\S+\.service.*--sampled-limits`
	service().expect(t, "exec "+limited, 125, advice)
	service("User=user").expect(t, "exec "+limited, 125, advice)
	service("Delegate=yes").expect(t, "exec proctree run --memory 32M -- sh -c 'systemctl daemon-reload; "+greedy+"'", 137, killed)
	service("User=user", "Delegate=yes", "DelegateSubgroup=host").expect(t, limited+"; "+limited, 137, killed+".*"+killed)
}

func TestALostLimitIsReported(t *testing.T) {
	const lose = `echo -memory >/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/../cgroup.subtree_control`
	service("Delegate=yes").expect(t, "exec proctree run --memory 32M -- sh -c '"+lose+"'", 125, "limit on memory was lost")
}

func TestLimitsInAContainer(t *testing.T) {
	needImage(t, "docker")
	sampled := "proctree run --sampled-limits --memory 32M --report /dev/stdout -- dd if=/dev/zero of=/dev/null bs=100M count=500"
	inContainer.expect(t, limited+"; echo $?; "+sampled, 137, `set the limits on the container; or use --sampled-limits[^\n]*\n125\n.*"sampled_limits": true`)
}

// The tree counts the requests that it gets, and is killed after the grace.
func TestStoppingAUnit(t *testing.T) {
	shell(t, `systemd-run --quiet --unit=mixed -p KillMode=mixed proctree run --grace 1 -- \
		sh -c 'trap "echo asked >>/tmp/asked" TERM; touch /tmp/asked; for i in $(seq 50); do sleep 1; done'`)
	const stop = "; systemctl stop $unit; systemctl show $unit -p Result -p ExecMainStatus"
	here.expect(t, "until [ -e /tmp/asked ]; do sleep 0.1; done; systemctl stop mixed; cat /tmp/asked", 0, "^asked\n$")

	for properties, want := range map[string]string{"": "Result=exit-code\nExecMainStatus=143", "-p SuccessExitStatus=143": "Result=success"} {
		here.expect(t, `unit=plain; rm -f /tmp/up; systemctl reset-failed; systemd-run --quiet --unit=$unit -p KillMode=mixed `+properties+
			` proctree run -- sh -c 'touch /tmp/up; exec sleep 50'; until [ -e /tmp/up ]; do sleep 0.1; done`+stop, 0, want)
	}
}
