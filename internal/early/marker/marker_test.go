package marker

import (
	"slices"
	"strings"
	"testing"
)

func TestFindMatchesTheWholeName(t *testing.T) {
	block := "X" + Variable + "=no\x00A=" + Variable + "=no\x00" + Variable + "S=no\x00" + Variable + "=a,b\x00"
	if got := Find([]byte(block)); got != "a,b" {
		t.Errorf("got %q, want a,b", got)
	}
	if got := Find([]byte(Variable + "=cut")); got != "" {
		t.Errorf("an unterminated entry gave %q", got)
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("ab,cd", "cd,ef", "ab")
	f.Add("abc", "", "ab")
	f.Add(",,", ",", "")
	f.Fuzz(func(t *testing.T, value, more, token string) {
		has := func(list string) bool { return token != "" && slices.Contains(strings.Split(list, ","), token) }
		if got := Contains(value, token); got != has(value) {
			t.Errorf("Contains(%q, %q) = %v", value, token, got)
		}
		merged := Merge(value, more)
		if has(merged) != (has(value) || has(more)) || Merge(merged, more) != merged {
			t.Errorf("Merge(%q, %q) = %q", value, more, merged)
		}
		if !strings.Contains(value, "\x00") && Find([]byte("A=b\x00"+Variable+"="+value+"\x00")) != value {
			t.Errorf("Find lost %q", value)
		}
	})
}
