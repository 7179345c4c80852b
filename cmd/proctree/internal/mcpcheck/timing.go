package mcpcheck

import "time"

const (
	// defaultTimeout leaves npx or uvx time to download a server.
	defaultTimeout = 30 * time.Second
	// optionalAnswerTimeout is for an answer that a server need not give. Every
	// server that keeps silent costs all of it.
	optionalAnswerTimeout = 2 * time.Second
	// progressInterval is how often the line of progress is drawn.
	progressInterval = 200 * time.Millisecond
)
