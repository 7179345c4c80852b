package mcpcheck

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const (
	maxPages     = 10_000
	maxTools     = 100_000
	maxListBytes = 4 << 20 // of names and cursors, which is all that is kept
)

var errTooLong = errors.New("the list is too long: over 100,000 tools, or 4 MiB of names and cursors")

type toolsPage struct {
	names []string
	next  *string // nil on the last page
}

// Tools returns the names of the server's tools, from every page.
func (c *client) Tools(ctx context.Context) ([]string, error) {
	page, err := c.firstPage(ctx)
	first := page
	var names []string
	seen, size := map[string]bool{}, 0
	for ; err == nil; page, err = c.nextPage(ctx, *page.next, first) {
		names = append(names, page.names...)
		for _, name := range page.names {
			size += len(name)
		}
		switch {
		case len(names) > maxTools, size > maxListBytes:
			return nil, errTooLong
		case page.next == nil:
			return names, nil
		case seen[*page.next]:
			return nil, errors.New("the pages form a loop: a cursor came twice")
		case len(seen) >= maxPages:
			return nil, errors.New("the pages do not end")
		}
		seen[*page.next] = true
		if size += len(*page.next); size > maxListBytes {
			return nil, errTooLong
		}
	}
	return nil, err
}

func (c *client) firstPage(ctx context.Context) (toolsPage, error) {
	if c.hasTools {
		return c.requestPage(ctx, nil)
	}
	return c.tryPage(ctx, nil) // some servers have tools and forget to say so
}

// nextPage returns the page at cursor. An empty cursor is a cursor like any
// other, but some older servers mean the end by it: they refuse it, or start over.
func (c *client) nextPage(ctx context.Context, cursor string, first toolsPage) (toolsPage, error) {
	if cursor != "" || c.meta != nil {
		return c.requestPage(ctx, &cursor)
	}
	page, err := c.tryPage(ctx, &cursor)
	if err == nil && slices.Equal(page.names, first.names) {
		return toolsPage{}, nil
	}
	return page, err
}

// tryPage asks for a page that the server does not owe. If it refuses or is
// silent, the page is empty and the last.
func (c *client) tryPage(ctx context.Context, cursor *string) (toolsPage, error) {
	brief, cancel := briefly(ctx)
	defer cancel()
	page, err := c.requestPage(brief, cursor)
	if _, invalid := errors.AsType[invalidError](err); err == nil || invalid || errors.Is(err, errEnded) || errors.Is(err, errTooLong) {
		return page, err
	}
	return toolsPage{}, ctx.Err()
}

func (c *client) requestPage(ctx context.Context, cursor *string) (toolsPage, error) {
	answer, err := c.await(ctx, c.request(ctx, "tools/list", params{Meta: c.meta, Cursor: cursor}))
	if err != nil {
		return toolsPage{}, err
	}
	result, err := decode[struct {
		Tools      json.RawMessage `json:"tools"`
		NextCursor *string         `json:"nextCursor"`
	}](answer)
	if err != nil {
		return toolsPage{}, err
	}
	names, err := toolNames(ctx, result.Tools)
	return toolsPage{names, result.NextCursor}, err
}

// toolNames decodes one tool at a time, so that a huge page is refused early.
func toolNames(ctx context.Context, tools json.RawMessage) (names []string, err error) {
	if !present(tools) {
		return nil, nil
	}
	if tools[0] != '[' {
		return nil, errors.New("malformed answer: result.tools is not an array")
	}
	decoder := json.NewDecoder(bytes.NewReader(tools))
	_, _ = decoder.Token() // the bracket
	for ctx.Err() == nil && decoder.More() {
		var tool struct {
			Name string `json:"name"`
		}
		switch err := decoder.Decode(&tool); {
		case err != nil, tool.Name == "":
			return nil, fmt.Errorf("malformed answer: a tool has no name, at result.tools[%d]", len(names))
		case len(names) == maxTools:
			return nil, errTooLong
		}
		names = append(names, tool.Name)
	}
	return names, ctx.Err()
}
