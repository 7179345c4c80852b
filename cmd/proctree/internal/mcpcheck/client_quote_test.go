package mcpcheck

import (
	"strings"
	"testing"
)

func TestHugeTextsStayOutOfErrors(t *testing.T) {
	huge := `"` + strings.Repeat("\x7f", 1<<20) + `"`
	c := new(client)
	_, version := c.finishInitialize(t.Context(), incoming{Result: []byte(`{"protocolVersion":` + huge + `}`)})
	_, kind := c.finishProbe(incoming{Result: []byte(`{"resultType":` + huge + `}`)})
	_, refusal := c.finishProbe(incoming{Error: []byte(`{"code":-32022,"message":` + huge + `,"data":{"supported":[` + huge + `]}}`)})
	for _, err := range []error{version, kind, refusal} {
		if err == nil || len(err.Error()) > 200 || !strings.Contains(err.Error(), "too long to show") {
			t.Errorf("got %.200v", err)
		}
	}
}
