package lookup

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// With echoVariable set, the test binary prints its arguments as JSON.
const echoVariable = "LOOKUP_TEST_ECHO"

func init() {
	if os.Getenv(echoVariable) != "" {
		_ = json.NewEncoder(os.Stdout).Encode(os.Args[1:])
		os.Exit(0)
	}
}

// A toolDir is a directory with an awkward name, and the whole of a child's PATH.
type toolDir string

func newToolDir(t *testing.T) toolDir {
	return toolDir(filepath.Join(t.TempDir(), "Program Files (x86)", "my é tools"))
}

func (d toolDir) path(name string) string { return filepath.Join(string(d), name) }

func (d toolDir) write(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(string(d), 0o700), os.WriteFile(d.path(name), []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
}

// echo installs a program that prints its arguments.
func (d toolDir) echo(t *testing.T, name string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	d.write(t, name, string(program))
}

// withShim returns a directory whose tool.cmd forwards to a program, as npm's do.
func withShim(t *testing.T) toolDir {
	d := newToolDir(t)
	d.echo(t, "printer.exe")
	d.write(t, "tool.cmd", "@ECHO off\r\nSETLOCAL\r\n\"%~dp0printer.exe\" %*\r\n")
	return d
}

func (d toolDir) adapt(name string, args ...string) (*driver.Spec, error) {
	env := append(os.Environ(), "PATH="+string(d), echoVariable+"=1", "SECRET=leaked")
	path, err := Find(name, env, "")
	if err != nil {
		return nil, err
	}
	spec := &driver.Spec{Path: path, Args: append([]string{name}, args...), Env: env, Dir: filepath.Dir(string(d))}
	return spec, Adapt(spec)
}

func (d toolDir) output(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	spec, err := d.adapt(name, args...)
	if err != nil {
		t.Fatal(err)
	}
	out, err := (&exec.Cmd{Path: spec.Path, Args: spec.Args, Env: spec.Env, Dir: spec.Dir, SysProcAttr: spec.SysProcAttr}).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return out
}

// expect fails t unless command prints want and nothing else.
func (d toolDir) expect(t *testing.T, want []string, command ...string) {
	t.Helper()
	out := d.output(t, command[0], command[1:]...)
	var got []string
	if err := json.Unmarshal(out, &got); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s printed\n     %s\nwant %q", command[0], out, want)
	}
}

var awkward = []string{
	"", "plain", "two words", "\t", `"`, `""`, `a"b`, `\`, `dir with space\`, `\"`, `\\"\\`, "^", "^^", "a^b",
	"%", "%%", "%SECRET%", "%SECRET:l=x%", "%SECRET:~1%", "%1", "%*", "%CD%", "!", "!SECRET!", "(", ")", "(a)",
	"a&echo ran", `"&echo ran&"`, `\"&echo ran`, "a|b", "a>b", "a<b", "a=b;c,d", "*", "/?", "é世界😀",
	`{"json": ["a&b", 1]}`, "https://example.com/?a=1&b=%20",
}

func TestArgumentsSurviveABatchShim(t *testing.T) {
	t.Parallel()
	d := withShim(t)
	args := append(slices.Clone(awkward), "&", "&&", "|", "<", ">", "2>&1")
	for _, command := range [][]string{
		{"tool"}, {"TOOL.CMD"}, {d.path("tool")}, {d.path("tool.cmd . ")},
		{"cmd", "/c", "tool"}, {"cmd.exe", "/D", "/S", "/C", d.path("tool.cmd")},
	} {
		d.expect(t, args, append(command, args...)...)
	}
	d.expect(t, awkward, append([]string{"cmd", "/c", "printer"}, awkward...)...)
	d.expect(t, nil, "tool")
}

func TestRandomArgumentsSurviveABatchShim(t *testing.T) {
	t.Parallel()
	d := withShim(t)
	pieces := append(strings.Split(" \t\"\"%%^^&|<>!()\\\\=;,:~*?'`@/-aZ1é世", ""), "SECRET", "%SECRET%", "echo ran")
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		args := make([]string, 1+random.IntN(40))
		for i := range args {
			for range random.IntN(9) {
				args[i] += pieces[random.IntN(len(pieces))]
			}
		}
		if d.expect(t, args, append([]string{"tool"}, args...)...); t.Failed() {
			t.Fatal("seed", seed)
		}
	}
}

func TestBatchFileReadsItsOwnArguments(t *testing.T) {
	t.Parallel()
	d := withShim(t)
	d.write(t, "own.bat", "@\"%~dp0printer.exe\" \"%~1\" \"%~2\" \"%~3\"\r\n")
	args := []string{"--flag", `C:\Program Files (x86)\a b`, "a=b;c"}
	d.expect(t, args, append([]string{"own"}, args...)...)

	// Careless quoting may garble an argument, but must not run it.
	d.write(t, "careless.bat", "@\"%~dp0printer.exe\" \"%1\" %~1\r\n")
	if out := d.output(t, "careless", "a&echo ran"); !json.Valid(out) {
		t.Errorf("more than the program's output:\n%s", out)
	}
}

func TestCallersShellCodeIsLeftAlone(t *testing.T) {
	t.Parallel()
	d := newToolDir(t)
	d.write(t, "echo.exe", "")
	d.write(t, "prog.exe", "")
	for _, args := range [][]string{
		{}, {"/c"}, {"/k", "prog"}, {"/v:on", "/c", "prog"}, {"/c", "echo", "%SECRET%"},
		{"/c", "prog a && prog b"}, {"/c", "prog", ">nul"}, {"/c", "missing a || prog"}, {"/c", "echo.a"}, {"/c", "D:"},
	} {
		if spec, err := d.adapt("cmd", args...); err != nil || spec.SysProcAttr != nil {
			t.Errorf("cmd %q was rewritten: %+v, %v", args, spec, err)
		}
	}
}

func TestMissingProgramAfterCmdIsNotFound(t *testing.T) {
	t.Parallel()
	d := newToolDir(t)
	d.write(t, "other.exe", "")
	for _, name := range []string{"npx", "NPX.CMD", `C:\no\such\npx.cmd`} {
		_, err := d.adapt("cmd", "/c", name, "https://example.com/?a=1&other")
		if missing, ok := errors.AsType[*exec.Error](err); !ok || missing.Name != name || !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("cmd /c %s: %v; want it not found", name, err)
		}
	}
}

func TestWhatCannotStayTextIsRefused(t *testing.T) {
	t.Parallel()
	const tool = `C:\tools\tool.cmd`
	for want, spec := range map[string]driver.Spec{
		`argument 1 holds '\n'`:   {Path: tool, Args: []string{"tool", "a\nb"}},
		`argument 2 holds '\r'`:   {Path: tool, Args: []string{"tool", "a", "\r"}},
		`argument 1 holds '\x00'`: {Path: tool, Args: []string{"tool", "\x00"}},
		"accepts 8191":            {Path: tool, Args: []string{"tool", strings.Repeat("x", 8191)}},
		"%OS% in the path":        {Path: `C:\%OS%\tool.cmd`, Env: []string{"os=x"}},
		`the variable "^X"`:       {Path: tool, Args: []string{"tool", "%X%"}, Env: []string{"^X=y"}},
		"change argument 2":       {Path: `C:\tool.ps1`, Args: []string{"tool", `C:\x`, `--dir=C:\x`}},
		"change argument 1":       {Path: `C:\tool.ps1`, Args: []string{"tool", "--%"}},
		"change argument 3":       {Path: `C:\tool.ps1`, Args: []string{"tool", "a ", "-a b", "--prefix=a "}},
		"network directory":       {Path: tool, Dir: `\\server\share`},
		"SysProcAttr.CmdLine":     {Path: `C:\tool.ps1`, SysProcAttr: &syscall.SysProcAttr{CmdLine: "x"}},
	} {
		var refusal *exec.Error
		if err := Adapt(&spec); !errors.As(err, &refusal) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an *exec.Error that says %s", err, want)
		}
	}
}

func TestAdaptKeepsTheCallersAttributes(t *testing.T) {
	t.Parallel()
	attr := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	spec := &driver.Spec{Path: `C:\tool.cmd`, Args: []string{"tool"}, SysProcAttr: attr}
	if err := Adapt(spec); err != nil || attr.CmdLine != "" || spec.SysProcAttr.CreationFlags != attr.CreationFlags {
		t.Errorf("Adapt: %v; the caller's attributes are now %+v, and the spec's %+v", err, attr, spec.SysProcAttr)
	}
}

func TestScriptIsHandedToPowerShell(t *testing.T) {
	t.Parallel()
	d := newToolDir(t)
	d.write(t, "tool.ps1", "")
	d.echo(t, "powershell.exe") // a stand-in
	want := append([]string{"-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", d.path("tool.ps1")}, awkward...)
	d.expect(t, want, append([]string{"tool"}, awkward...)...)
}

func TestArgumentsReachARealScript(t *testing.T) {
	testenv.SkipUnderWine(t, "lacks Windows PowerShell")
	t.Parallel()
	d := newToolDir(t)
	d.write(t, "tool.ps1", "ConvertTo-Json -Compress -InputObject @($args)\r\n")
	args := []string{"two words", "", `a"b`, "$(Write-Output ran)", "; exit 9", "$env:SECRET", "%SECRET%", "a&b", "-y", `dir\`}
	d.expect(t, args, append([]string{"tool"}, args...)...)
}

// FuzzCmdWord takes an argument through a model of each parse on its way.
func FuzzCmdWord(f *testing.F) {
	for _, arg := range awkward {
		f.Add(arg)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if strings.ContainsRune(arg, 0) || strings.ToValidUTF8(arg, "") != arg {
			return
		}
		word := cmdWord(arg, true)
		if name, ok := expandedVariable(word, []string{"SECRET=x"}); ok {
			t.Fatalf("%s expands %s", word, name)
		}
		got, err := windows.DecomposeCommandLine("program " + parseAsCmd(t, parseAsCmd(t, word)))
		if err != nil || !slices.Equal(got[1:], []string{arg}) {
			t.Fatalf("%q became %s and then %q, %v", arg, word, got, err)
		}
	})
}

// parseAsCmd removes carets as cmd.exe does, and fails t at an operator.
func parseAsCmd(t *testing.T, text string) string {
	var out []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '^' && i+1 < len(text):
			i++
		case strings.IndexByte("^&|<>()", c) >= 0:
			t.Fatalf("cmd.exe would act on the %c in %s", c, text)
		}
		out = append(out, text[i])
	}
	return string(out)
}
