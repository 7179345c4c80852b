package ondemand

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// A usage is what tells whether a copy is idle.
type usage struct {
	lastUse  time.Time
	original []int           // its processes before the first call
	tasks    map[string]bool // whose outcome the host has yet to get
	inputs   int             // calls that are to be continued with the user's input
}

func newUsage(process Copy) usage {
	original, _ := process.Processes() // without them, every process counts as gained
	return usage{lastUse: time.Now(), original: original, tasks: map[string]bool{}}
}

func (u *usage) use() { u.lastUse = time.Now() }

// probe gives a copy something to answer, if the host begins with a call. Until it has answered,
// its launcher may have yet to start it.
func (s *Session) probe(c *instance, call *request) {
	if s.config.Idle == 0 || c.answered || len(c.open) > 0 {
		return
	}
	meta := read[struct {
		Params struct {
			Meta json.RawMessage `json:"_meta"`
		}
	}](call.Text).Params.Meta
	if client := clientOf(objectOf(meta)); client != "" {
		s.ask(c, record.Question{Client: client, Method: discover, Params: client})
	}
}

// calling notes a call.
func (u *usage) calling(r *request) {
	if u.use(); u.inputs > 0 && paramsOf(r.Text).continues() {
		u.inputs--
	}
}

// served notes the answer to a call.
func (u *usage) served(r *request, m jsonrpc.Message) {
	u.use()
	switch r.Method {
	case "tasks/get":
		if u.noteTask(resultOf(m.Text)); errorOf(m.Text).Code == invalidParams { // the server has no such task
			delete(u.tasks, paramsOf(r.Text).TaskID)
		}
	case "tasks/result", "tasks/cancel":
		if !m.Failed || r.Method == "tasks/result" {
			delete(u.tasks, paramsOf(r.Text).TaskID)
		}
	default:
		if !bytes.Contains(m.Text, []byte(`"taskId"`)) && !bytes.Contains(m.Text, []byte(`"input_required"`)) {
			return // which saves reading most answers twice
		}
		switch result := resultOf(m.Text); {
		case result.ResultType == "input_required":
			u.inputs++
		case result.ResultType == "task", result.Task.TaskID != "":
			u.tasks[cmp.Or(result.Task.TaskID, result.TaskID)] = true
		}
	}
}

// noteTask keeps a task that has completed, if its result has yet to be fetched.
func (u *usage) noteTask(task body) {
	if u.tasks[task.TaskID] && (task.Status == "failed" || task.Status == "cancelled" || task.Status == "completed" && task.Result != nil) {
		delete(u.tasks, task.TaskID)
		u.use()
	}
}

// idleIn returns how long c has left if nothing happens, and false if it may run for ever.
func (s *Session) idleIn(c *instance) (time.Duration, bool) {
	limit := s.config.Idle
	if !c.called {
		limit = min(cmp.Or(limit, unusedLife), unusedLife)
	}
	if len(s.open) > 0 || len(c.asked) > 0 || s.setup.subscribed() || len(c.tasks) > 0 || c.inputs > 0 || s.wantsCopy() {
		return limit, limit > 0 && !c.stopping
	}
	return limit - time.Since(c.lastUse), limit > 0 && !c.stopping
}

// watchIdle stops c when it has been idle for long enough.
func (s *Session) watchIdle(c *instance) {
	for {
		s.mu.Lock()
		left, limited := s.idleIn(c)
		s.mu.Unlock()
		if limited && left <= 0 {
			s.stopIfIdle(c)
		}
		if !limited || wait.AtMost(max(left, idleInterval), c.Done()) {
			return
		}
	}
}

func (s *Session) stopIfIdle(c *instance) {
	began := time.Now()
	processes, err := c.Processes()
	s.locked(func() {
		gained := err != nil || slices.ContainsFunc(processes, func(pid int) bool { return !slices.Contains(c.original, pid) })
		switch left, limited := s.idleIn(c); {
		case !limited, left > 0, c.lastUse.After(began):
		case gained && (c.called || time.Since(c.started) < unusedLife): // without a call, it does nobody's work
			c.use()
		default:
			c.retire()
		}
	})
}
