package console

import (
	"os"
	"strings"
)

// A Severity is the kind of an annotation, which GitHub Actions shows above a job's log.
type Severity string

// The severities.
const (
	Warning Severity = "warning"
	Failure Severity = "error"
)

// OnGitHub returns a Console that knows whether GitHub Actions reads its sentences.
func (c Console) OnGitHub() Console {
	c.github = os.Getenv("GITHUB_ACTIONS") == "true"
	return c
}

// Noting returns a Console whose sentences are also annotations there.
func (c Console) Noting(severity Severity) Console {
	c.severity = severity
	return c
}

// forGitHub returns text, which is whole lines, with its annotation if it has one. The runner takes
// "##[" for a command anywhere in a line. It takes "::" at the beginning, where we put no user's text.
func (c Console) forGitHub(text string) string {
	text = strings.ReplaceAll(text, "##[", `##\x5b`)
	if c.severity == "" {
		return text
	}
	message := strings.NewReplacer("%", "%25", "\nproctree: ", "%0A", "\n", "%0A").Replace(strings.TrimSuffix(text, "\n"))
	return text + "::" + string(c.severity) + " title=proctree::" + strings.TrimPrefix(message, "proctree: ") + "\n"
}
