package ready

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// label is what concurrently, turbo or docker compose puts before each line.
	label = lazily(`^(\[[^\]]*\]|\S+:\S+:|\S+ +\|)( +|$)`)

	// loneEcho is a line that shows by itself that it is an echo.
	loneEcho = lazily(`^(` +
		`(\S+ \S+)?\$ \S` + // yarn, bun and newer pnpm, whose -r names the package and the script
		`|npm (notice run|error command|ERR! command) ` + // npm 12, and any npm whose script has failed
		`|\++(\S+>)? \S` + // sh -x
		`|[A-Z]:\\[^>]*>\S)`) // a batch file

	// Up to npm 11 and pnpm 10, the echo is a banner: an empty line, a heading, the script
	// after "> ", and an empty line. Only the heading tells it from Next.js's "> Ready".
	heading     = lazily(`^> \S*@(\d\S*)? \S+( (/|[A-Za-z]:\\).*)?$`)
	bareHeading = lazily(`^> [a-z][\w:.-]*$`) // of a package with no name or no version
	halfHeading = lazily(`^> (\S+|\S*@\S* .*)$`)
)

// An echoFilter knows the lines of one stream in which a program shows a command that it
// is about to run.
type echoFilter struct {
	inBanner   bool
	afterEmpty bool // the last line was empty, and not a banner's end
}

// next reports whether the stream's next line is an echo.
func (f *echoFilter) next(line []byte) bool {
	nodemon := bytes.Contains(line, []byte("[nodemon] starting `"))
	line = unlabelled(line)
	wasInBanner := f.inBanner
	f.inBanner = bytes.HasPrefix(line, []byte(">")) &&
		(wasInBanner || heading().Match(line) || f.afterEmpty && bareHeading().Match(line))
	f.afterEmpty = len(line) == 0 && !wasInBanner
	return f.inBanner || loneEcho().Match(line) || nodemon
}

// mayBe reports whether an unfinished line may turn out an echo.
func (f echoFilter) mayBe(line []byte) bool {
	return f.next(line) || halfHeading().Match(unlabelled(line))
}

func unlabelled(line []byte) []byte { return line[len(label().Find(line)):] }

// asksForEcho reports whether pattern spells out the mark that line begins with, as
// `^\+ up` does. It is then meant for a real line that looks like an echo.
func asksForEcho(pattern *regexp.Regexp, line []byte) bool {
	spelled := strings.IndexAny(strings.TrimLeft(pattern.String(), `^\`), ">$+") == 0
	return spelled && pattern.FindIndex(line)[0] == 0
}
