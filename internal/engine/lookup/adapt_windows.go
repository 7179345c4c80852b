package lookup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// Adapt rewrites spec so that a batch file, a PowerShell script or the command
// of a caller's own `cmd /c` is started with its arguments as text. It refuses,
// with an *exec.Error, what cannot stay text. It replaces spec's Args and
// SysProcAttr rather than writing to them.
//
// A caller who sets SysProcAttr.CmdLine has done the quoting, and keeps it.
func Adapt(spec *driver.Spec) error {
	quoted := spec.SysProcAttr != nil && spec.SysProcAttr.CmdLine != ""
	name, args := spec.Path, spec.Args[min(1, len(spec.Args)):]
	var err error
	switch {
	case isScript(name) && quoted:
		err = errors.New("a PowerShell script cannot be started with SysProcAttr.CmdLine")
	case isScript(name):
		err = throughPowerShell(spec, name, args)
	case quoted:
	case isBatch(name):
		err = throughCmd(spec, nil, name, args)
	case isCmd(filepath.Base(name)):
		err = adaptCallersCmd(spec, args)
	}
	if _, named := errors.AsType[*exec.Error](err); err == nil || named {
		return err
	}
	return &exec.Error{Name: name, Err: err}
}

func isBatch(path string) bool  { return extension(path) == ".cmd" || extension(path) == ".bat" }
func isScript(path string) bool { return extension(path) == ".ps1" }

// throughCmd names cmd.exe itself, because the one that CreateProcess would
// choose comes from the environment and runs the registry's AutoRun commands.
func throughCmd(spec *driver.Spec, switches []string, program string, args []string) error {
	if strings.HasPrefix(filepath.VolumeName(filepath.FromSlash(spec.Dir)), `\\`) {
		return fmt.Errorf("cmd.exe cannot work in the network directory %s; map it to a drive", spec.Dir)
	}
	cmd, err := systemProgram("cmd.exe")
	if err != nil {
		return err
	}
	line, err := cmdLine(cmd, switches, program, args, spec.Env)
	if err != nil {
		return err
	}
	var attr syscall.SysProcAttr
	if spec.SysProcAttr != nil {
		attr = *spec.SysProcAttr
	}
	attr.CmdLine = line
	spec.Path, spec.SysProcAttr = cmd, &attr
	return nil
}

// builtins are the commands that cmd.exe runs itself, whatever is on PATH.
var builtins = strings.Fields(`assoc break call cd chdir cls color copy date del dir dpath echo endlocal
	erase exit for ftype goto if keys md mkdir mklink move path pause popd prompt pushd rd rem ren rename
	rmdir set setlocal shift start time title type ver verify vol`)

// operator matches a word that a shell user would mean as syntax.
var operator = regexp.MustCompile(`^(&&?$|\|\|?$|\d?[<>])`)

// programName matches a word that can only mean a program: a bare name, or an
// absolute path without spaces or syntax.
var programName = regexp.MustCompile(`(?i)^([a-z]:[\\/][\w.\\/-]*)?[\w-]+(\.(bat|cmd|com|exe|ps1))?$`)

// adaptCallersCmd handles `cmd /c PROGRAM ARG...`, the usual advice for
// starting npx. Any other use of cmd.exe is shell code, and is left alone.
func adaptCallersCmd(spec *driver.Spec, args []string) error {
	c := slices.IndexFunc(args, func(arg string) bool {
		return !slices.Contains([]string{"/d", "/q", "/s"}, strings.ToLower(arg))
	})
	if c < 0 || c+1 == len(args) || !strings.EqualFold(args[c], "/c") {
		return nil
	}
	switches, name, rest := args[:c], args[c+1], args[c+2:]
	if slices.Contains(builtins, strings.ToLower(name)) {
		return nil
	}
	program, err := findAsCmd(name, spec)
	switch {
	case err != nil && programName.MatchString(name):
		return err // cmd.exe would go on to run what follows an & in an argument
	case err != nil:
		return nil
	case isScript(program):
		return throughPowerShell(spec, program, rest)
	case !isBatch(program) && slices.ContainsFunc(rest, operator.MatchString):
		return nil
	}
	return throughCmd(spec, switches, program, rest)
}

// findAsCmd is Find, and then the working directory, which cmd.exe searches too.
func findAsCmd(name string, spec *driver.Spec) (string, error) {
	program, err := Find(name, spec.Env, spec.Dir)
	if err != nil {
		if local, localErr := Find(`.\`+name, spec.Env, spec.Dir); localErr == nil {
			return local, nil
		}
	}
	return program, err
}

// powerShellSyntax matches what PowerShell changes even after -File: it drops
// --%, and takes what starts with any kind of dash for a name, which it splits
// at a colon and strips of trailing space.
var powerShellSyntax = regexp.MustCompile(`(?s)^--%$|^[-\x{2013}-\x{2015}].*(:|[\s\v\x85\pZ]$)`)

// throughPowerShell uses -File, under which arguments are not parsed as code.
func throughPowerShell(spec *driver.Spec, script string, args []string) error {
	if i := slices.IndexFunc(args, powerShellSyntax.MatchString); i >= 0 {
		return fmt.Errorf("PowerShell would change argument %d; give an option and a value that holds a colon or ends in a space as two arguments, and avoid --%%", i+1)
	}
	shell, err := findPowerShell(spec.Env)
	if err != nil {
		return err
	}
	spec.Path = shell
	spec.Args = slices.Concat(
		[]string{shell, "-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", script}, args)
	return nil
}

func findPowerShell(env []string) (string, error) {
	for _, name := range []string{"pwsh.exe", "powershell.exe"} {
		if shell, err := Find(name, env, ""); err == nil && extension(shell) == ".exe" {
			return shell, nil
		}
	}
	shell, err := systemProgram(`WindowsPowerShell\v1.0\powershell.exe`)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(shell); err != nil {
		return "", fmt.Errorf("the script needs PowerShell, which is neither on the child's PATH nor at %s", shell)
	}
	return shell, nil
}
