package doctor

import (
	"os"
	"os/exec"
	"strings"
)

// The lifeline is stdout, and so cannot be a terminal. What stays is ping, which
// ends by itself and holds the lifeline from its birth.
func systemShapes() []shape {
	const stay = "ping -n 40 127.0.0.1"
	return []shape{
		{name: "leftover child", script: "start /b " + stay + " & echo .", ending: rootExits},
		{name: "orphan", script: "cmd /d /c start /b " + stay + " & echo .", ending: rootExits},
		{name: "host dies", script: "start /b " + stay + " & echo . & " + stay, ending: runIsKilled, promised: diesWithHost},
	}
}

func terminalChoices() []bool { return []bool{false} }

// start gives run the shape as its command, and starts it.
func (s shape) start(run *exec.Cmd, lifeline *os.File, _ bool) (letRootExit, release func(), err error) {
	run.Args = append(run.Args, strings.Fields("cmd /d /c "+s.script)...)
	run.Stdout = lifeline
	return func() {}, func() {}, run.Start()
}
