package ondemand

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// The methods that mean something to a session.
const (
	initialize   = "initialize"
	initialized  = "notifications/initialized"
	discover     = "server/discover"
	ping         = "ping"
	setLevel     = "logging/setLevel"
	subscribe    = "resources/subscribe"
	unsubscribe  = "resources/unsubscribe"
	listen       = "subscriptions/listen"
	acknowledged = "notifications/subscriptions/acknowledged"
	cancelled    = "notifications/cancelled"
	listRoots    = "roots/list"
	rootsChanged = "notifications/roots/list_changed"
)

const (
	metaPrefix     = "io.modelcontextprotocol/"
	subscriptionID = metaPrefix + "subscriptionId"

	methodNotFound = -32601
	invalidParams  = -32602
	otherVersion   = -32022
)

// kindOf returns the word for a list in the notification of its change, or "" if method is no list.
func kindOf(method string) string {
	switch method {
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
		kind, _, _ := strings.Cut(method, "/")
		return kind
	}
	return ""
}

func changeOf(kind string) string { return "notifications/" + kind + "/list_changed" }

// A body has the fields that a session reads, of any method's params or result.
type body struct {
	ProtocolVersion, Cursor, NextCursor, Level, URI string

	RequestID    jsonrpc.ID
	Capabilities struct{ Logging, Roots *struct{} }
	TTLMs        float64

	Notifications map[string]json.RawMessage // the filter of a listen
	Meta          struct {
		SubscriptionID jsonrpc.ID `json:"io.modelcontextprotocol/subscriptionId"`
	} `json:"_meta"`

	ResultType                   string
	InputResponses, RequestState json.RawMessage

	TaskID, Status string
	Task           struct{ TaskID string }
	Result         *struct{}

	Code    int // of an error
	Message string
}

// read returns what it can of some JSON. A field of another type is left out.
func read[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

func paramsOf(message []byte) body { return read[struct{ Params body }](message).Params }
func resultOf(message []byte) body { return read[struct{ Result body }](message).Result }
func errorOf(message []byte) body  { return read[struct{ Error body }](message).Error }

// continues reports whether a request brings the input that an earlier answer asked for.
func (b body) continues() bool { return b.InputResponses != nil || b.RequestState != nil }

// onlyLists reports whether a listen asks for nothing but changes of the lists.
func (b body) onlyLists() bool {
	for name, value := range b.Notifications {
		if !strings.HasSuffix(name, "ListChanged") && !slices.Contains([]string{"null", "false", "[]"}, string(value)) {
			return false
		}
	}
	return true
}

// An object is JSON of any shape. Marshal spells it in one way.
type object = map[string]any

func objectOf(data []byte) object {
	o, decoder := object{}, json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&o) != nil || o == nil {
		return object{}
	}
	return o
}

// questionOf returns the zero Question for a call. greeted is the client of the last initialize.
func questionOf(m jsonrpc.Message, greeted string) record.Question {
	switch m.Method {
	case initialize, discover, ping, setLevel:
	case listen:
		if !paramsOf(m.Text).onlyLists() {
			return record.Question{}
		}
	default:
		if kindOf(m.Method) == "" || paramsOf(m.Text).continues() {
			return record.Question{}
		}
	}
	params := objectOf(read[struct{ Params json.RawMessage }](m.Text).Params)
	meta, _ := params["_meta"].(object)
	for _, name := range []string{"progressToken", "traceparent", "tracestate", "baggage", metaPrefix + "logLevel"} {
		delete(meta, name)
	}
	if len(meta) == 0 {
		delete(params, "_meta")
	}
	q := record.Question{Client: greeted, Method: m.Method, Params: string(jsonrpc.Marshal(params))}
	if client := clientOf(meta); m.Method == initialize {
		q.Client = q.Params
	} else if client != "" {
		q.Client = client
	}
	return q
}

// clientOf returns, as params, what a request of 2026-07-28 or later says in place of a
// handshake. For an older one it returns "".
func clientOf(meta object) string {
	if meta[metaPrefix+"protocolVersion"] == nil {
		return ""
	}
	client := object{}
	for _, name := range []string{"protocolVersion", "clientCapabilities", "clientInfo"} {
		if value, ok := meta[metaPrefix+name]; ok {
			client[metaPrefix+name] = value
		}
	}
	return string(jsonrpc.Marshal(object{"_meta": client}))
}

func isFirstPage(q record.Question) bool { return read[body]([]byte(q.Params)).Cursor == "" }

// nextPage returns the question that follows a, if there is one.
func nextPage(a record.Answer) (record.Question, bool) {
	if kindOf(a.Method) == "" {
		return record.Question{}, false
	}
	cursor := read[body]([]byte(a.Value)).NextCursor
	if cursor == "" {
		return record.Question{}, false
	}
	q, params := a.Question, objectOf([]byte(a.Params))
	params["cursor"] = cursor
	q.Params = string(jsonrpc.Marshal(params))
	return q, true
}

// answerOf returns m, an answer or an acknowledgement, as a record would hold it. Its Life is
// zero if asking again might well give another.
func answerOf(q record.Question, m jsonrpc.Message) record.Answer {
	a := record.Answer{Question: q, Field: "result", Made: time.Now(), Life: record.MaxAge}
	if m.Method != "" {
		a.Field = "params"
	} else if m.Failed {
		a.Field = "error"
	}
	value := read[map[string]json.RawMessage](m.Text)[a.Field]
	a.Value, a.Digest = string(value), digestOf(value)
	switch b := read[body](value); {
	case m.Failed && (b.Code != methodNotFound && b.Code != otherVersion || q.Method == initialize), b.ResultType != "" && b.ResultType != "complete":
		a.Life = 0
	case b.TTLMs > 0 && b.TTLMs < float64(a.Life.Milliseconds()): // 0 is only the SDKs' default
		a.Life = time.Duration(b.TTLMs) * time.Millisecond
	}
	return a
}

func digestOf(result []byte) string {
	o := objectOf(result)
	delete(o, "_meta")
	delete(o, "ttlMs")
	return fmt.Sprintf("%x", sha256.Sum256(jsonrpc.Marshal(o)))
}

// replay returns the message that gives a to the request with this id.
func replay(a record.Answer, id jsonrpc.ID) jsonrpc.Message {
	if a.Field == "params" {
		return jsonrpc.Message{Text: onSubscription(id, acknowledged, a.Value), Method: acknowledged}
	}
	return jsonrpc.Message{Text: jsonrpc.Answer(id, a.Field, a.Value), ID: id, Failed: a.Field == "error"}
}

func onSubscription(id jsonrpc.ID, method, params string) []byte {
	return jsonrpc.Request("", method, string(jsonrpc.WithID([]byte(params), id, "_meta", subscriptionID)))
}
