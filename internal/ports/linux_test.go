//go:build linux

package ports

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzParseRow(f *testing.F) {
	f.Add("0: 0100007F:0BB8 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 4242 1")
	f.Add("sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode")
	f.Fuzz(func(t *testing.T, row string) {
		if s, inode, ok := parseRow(row); ok && (!s.local.addr.IsValid() || !strings.Contains(row, fmt.Sprint(inode))) {
			t.Errorf("%q gave %v and %d", row, s, inode)
		}
	})
}
