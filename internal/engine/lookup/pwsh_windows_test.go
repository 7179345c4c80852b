//go:build peers

package lookup

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// Every argument that Adapt accepts must reach the script unchanged. PowerShell
// is slow to start, so one run takes them all.
func TestRealPwshPassesArgumentsAsText(t *testing.T) {
	pieces := []string{
		" ", "\t", "\n", "\v", "\u00a0", `"`, "'", "`", `\`, "$", "$(", "@", "(", ")", "{", "}", ";", "&", "|", ">", "#", ",", ":", "%", "*",
		"-", "--", "\u2013", "\u201c", "a", "0x1", "é", "$true", "$env:SECRET", "exit 9", "Command",
	}
	args := slices.Concat(awkward, pieces, []string{"-y", "--dir", `C:\x`, "--key=value", "-Command", "-?", "007", "1e3"})
	random := rand.New(rand.NewPCG(1, 0))
	for range 600 {
		arg := []string{"", "-"}[random.IntN(2)]
		for range 1 + random.IntN(4) {
			arg += pieces[random.IntN(len(pieces))]
		}
		args = append(args, arg)
	}
	args = slices.DeleteFunc(args, powerShellSyntax.MatchString)

	d := newToolDir(t)
	d.write(t, "tool.ps1", "ConvertTo-Json -Compress -EscapeHandling EscapeNonAscii -InputObject @($args)\r\nexit 7\r\n")
	env := append(os.Environ(), "SECRET=leaked", "POWERSHELL_TELEMETRY_OPTOUT=1")
	spec := &driver.Spec{Path: d.path("tool.ps1"), Args: append([]string{"tool"}, args...), Env: env}
	if err := Adapt(spec); err != nil || !strings.EqualFold(filepath.Base(spec.Path), "pwsh.exe") {
		t.Fatalf("Adapt chose %s, %v; want the pwsh.exe that must be on PATH", spec.Path, err)
	}
	// Without a console, which a tree always has, PowerShell prints nothing.
	cmd := &exec.Cmd{Path: spec.Path, Args: spec.Args, Env: spec.Env, SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var got []string
	if jsonErr := json.Unmarshal(out, &got); jsonErr != nil || cmd.ProcessState.ExitCode() != 7 {
		t.Fatalf("the script ended with %v, and printed %s (%v)\n%s", err, out, jsonErr, &stderr)
	}
	for i, want := range args {
		if i == len(got) || got[i] != want {
			t.Fatalf("argument %d is %q, and the script got %q", i, want, got[i:min(i+2, len(got))])
		}
	}
	if len(got) > len(args) {
		t.Errorf("the script also got %q", got[len(args):])
	}
}
