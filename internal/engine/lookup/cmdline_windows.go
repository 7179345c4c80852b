package lookup

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unicode/utf16"

	"github.com/goproctree/go-proctree/internal/environ"
)

// cmdLineMax is the longest line that cmd.exe accepts, in UTF-16 units.
const cmdLineMax = 8191

// cmdLine returns the command line that makes cmd.exe run program with args.
//
// An argument is parsed up to three times on its way: by cmd.exe from this
// line, by cmd.exe again where a batch file expands %* or %1, and by the
// program that finally gets it.
func cmdLine(cmd string, switches []string, program string, args, env []string) (string, error) {
	if name, ok := expandedVariable(program, env); ok {
		return "", fmt.Errorf("cmd.exe would replace %%%s%% in the path", name)
	}
	command := `"` + program + `"`
	for i, arg := range args {
		if at := strings.IndexAny(arg, "\r\n\x00\x1a"); at >= 0 { // Ctrl-Z ends a line too
			return "", fmt.Errorf("argument %d holds %q, which cmd.exe cannot pass on", i+1, arg[at])
		}
		command += " " + cmdWord(arg, isBatch(program))
	}
	if name, ok := expandedVariable(command, env); ok {
		return "", fmt.Errorf("cmd.exe would insert the variable %q into the arguments", name)
	}
	// No AutoRun, extensions on, no !delayed! expansion, and only the outer
	// quotes are stripped.
	words := slices.Concat([]string{`"` + cmd + `"`}, switches, []string{"/d", "/e:on", "/v:off", "/s", "/c", `"` + command + `"`})
	line := strings.Join(words, " ")
	if n := len(utf16.Encode([]rune(line))); n > cmdLineMax {
		return "", fmt.Errorf("the command line has %d characters, and cmd.exe accepts %d", n, cmdLineMax)
	}
	return line, nil
}

// cmdWord escapes arg no more than it needs, so that a batch file that reads
// %~1 itself sees ordinary words and paths as they are.
func cmdWord(arg string, batch bool) string {
	const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:\@+#$`
	if arg != "" && strings.Trim(arg, plain) == "" {
		return arg
	}
	word := quoteArg(arg)
	// Quotes alone would not do for these: an inner quote ends them, and so
	// does a batch file's "%1".
	if batch && strings.ContainsAny(arg, `"&|<>`) {
		word = caretEscape(word, false)
	}
	return caretEscape(word, true)
}

// quoteArg quotes arg, always, by the rules of CommandLineToArgvW.
func quoteArg(arg string) string {
	return `"` + strings.TrimPrefix(syscall.EscapeArg(" "+arg), `" `)
}

// caretEscape protects text from one parse by cmd.exe. No caret can escape a
// percent sign, but one just after it makes the name of a variable that does
// not exist, which a command line (unlike a batch file) leaves alone.
func caretEscape(text string, breakVariables bool) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(`"^&|<>()`, text[i]) >= 0 || breakVariables && i > 0 && text[i-1] == '%' {
			b.WriteByte('^')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// cmdVariables are defined by cmd.exe itself.
var cmdVariables = strings.Fields(`CD CMDCMDLINE CMDEXTVERSION COMSPEC DATE ERRORLEVEL HIGHESTNUMANODENUMBER
	PATHEXT PROMPT RANDOM TIME __APPDIR__ __CD__`)

// expandedVariable returns a variable that cmd.exe would expand in text, as
// %NAME% or %NAME:edit%.
func expandedVariable(text string, env []string) (name string, ok bool) {
	parts := strings.Split(text, "%")
	for i := 1; i < len(parts)-1; i++ {
		name, _, _ := strings.Cut(parts[i], ":")
		if _, set := environ.Get(env, name); set || slices.Contains(cmdVariables, environ.Key(name)) {
			return name, true
		}
	}
	return "", false
}
