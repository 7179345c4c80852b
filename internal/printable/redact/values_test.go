package redact

import (
	"strings"
	"testing"
)

func sample() *Redactor {
	r := new(Redactor)
	for name, value := range map[string]string{
		"KEY": "pk-12345678", "OVERLAP": "5678-abcdef", "PIN": "42", "MODE": "search", "EMPTY": "",
		"QUOTED": `a"b\c d&e`, "PEM": "first line\r\nsecond line\r\n", "DB": "postgres://me:hunter2@db/x",
	} {
		r.Add(name, value)
	}
	return r
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"bad key:pk-12345678x":        "bad key:${KEY}x",
		"pk-12345678-abcdef":          "${KEY}${OVERLAP}",
		"pin_42, line 142":            "pin_${PIN}, line 142",
		`{"v":"a\"b\\c d&e"}`:         `{"v":"${QUOTED}"}`,
		"?v=a%22b%5Cc+d%26e":          "?v=${QUOTED}",
		"> first line\n> second line": "> ${PEM}\n> ${PEM}",
		"password hunter2 refused":    "password ${DB} refused",
	} {
		if got := sample().Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestName(t *testing.T) {
	for name, want := range map[string]string{
		"search_docs": "search_docs", "search": "${MODE}", "use_pk-12345678": "use_${KEY}",
	} {
		if got := sample().Name(name); got != want {
			t.Errorf("Name(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestHeadAndTailShowNoPartOfASecretThatWasCut(t *testing.T) {
	var r Redactor
	r.Add("K", "0123456789")
	text := strings.Repeat("0123456789 --token 9876543210 ", 200)
	for cut := range 30 {
		for _, got := range []string{r.Tail(text[cut:]), r.Head(text[:len(text)-cut])} {
			if strings.ContainsAny(got, "0123456789") || !strings.Contains(got, "${K} --token ***") {
				t.Errorf("cut by %d: %q", cut, got)
			}
		}
	}
}

func TestEnvironment(t *testing.T) {
	New() // what it remembers must not hide a later variable
	t.Setenv("DEPLOY_TOKEN", "wordsonly")
	t.Setenv("DATABASE_URL", "postgres://me:hunter2@db/x")
	t.Setenv("POSTGRES_PASSWORD", "postgres")
	t.Setenv("TLS_KEY", "/etc/tls/server")
	t.Setenv("REGION", "europe")
	r := New()
	r.AddSecrets([]string{"server", "--api-key", "inargs"}, []string{"SERVER_SECRET=itsown"})
	got := r.Text("Bearer wordsonly, hunter2, inargs, itsown; postgres /etc/tls/server europe")
	if want := "Bearer ${DEPLOY_TOKEN}, ${DATABASE_URL}, ***, ${SERVER_SECRET}; postgres /etc/tls/server europe"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestProcessNameThatWasCut(t *testing.T) {
	for _, c := range []struct{ name, title, want string }{
		{"npm x a://u:hun", "npm x a://u:hunter2@db", "npm x a://u:***"},
		{"npm exec pk-123", "npm exec pk-12345678", "npm exec ***"},
		{"npm exec server", "npm exec server --token abc", "npm exec server"},
		{"x --token abc", "", "x --token ***"},
	} {
		if got := sample().ProcessName(c.name, []string{c.title}); got != c.want {
			t.Errorf("%q of %q is shown as %q, want %q", c.name, c.title, got, c.want)
		}
	}
}
