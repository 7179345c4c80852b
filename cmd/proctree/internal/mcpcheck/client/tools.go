package mcpclient

import (
	"context"
	"errors"
)

const (
	maxPages     = 10_000
	maxListBytes = 4 << 20 // of names and cursors, which is all that is kept
)

type toolsPage struct {
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
	NextCursor string `json:"nextCursor"`
}

// Tools returns the names of the server's tools, from every page.
func (c *Client) Tools(ctx context.Context) ([]string, error) {
	var names []string
	seen := map[string]bool{}
	cursor, size := "", 0
	for len(seen) < maxPages && size < maxListBytes {
		page, err := c.page(ctx, cursor)
		if err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			if tool.Name == "" {
				return nil, errors.New("a tool has no name")
			}
			names = append(names, tool.Name)
			size += len(tool.Name)
		}
		if cursor = page.NextCursor; cursor == "" {
			return names, nil
		}
		if seen[cursor] {
			return nil, errors.New("the pages form a loop: a cursor came twice")
		}
		seen[cursor] = true
		size += len(cursor)
	}
	return nil, errors.New("the pages do not end")
}

// page returns the page at cursor, or the first.
func (c *Client) page(ctx context.Context, cursor string) (toolsPage, error) {
	if c.hasTools || cursor != "" {
		return c.requestPage(ctx, cursor)
	}
	// Some servers have tools and forget to say so. The others owe no answer.
	brief, cancel := withPatience(ctx)
	defer cancel()
	page, err := c.requestPage(brief, "")
	if err == nil || errors.Is(err, ErrEnded) {
		return page, err
	}
	return toolsPage{}, ctx.Err()
}

func (c *Client) requestPage(ctx context.Context, cursor string) (toolsPage, error) {
	answer, err := c.await(ctx, c.request(ctx, "tools/list", params{Meta: c.meta, Cursor: cursor}))
	if err != nil {
		return toolsPage{}, err
	}
	return decode[toolsPage](answer)
}
