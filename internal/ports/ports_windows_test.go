package ports

import "testing"

func FuzzDecodeRow(f *testing.F) {
	f.Add(uint8(0), []byte{2, 0, 0, 0, 127, 0, 0, 1, 0x0b, 0xb8})
	f.Add(uint8(2), []byte{127, 0, 0, 1, 0x0b, 0xb8, 0, 0, 8})
	f.Fuzz(func(t *testing.T, layout uint8, bytes []byte) {
		at := layouts[int(layout)%len(layouts)]
		row := make([]byte, at.size)
		copy(row, bytes)
		if s := at.decode(row); !s.local.addr.IsValid() || s.udp != (s.state == bound) {
			t.Errorf("%x gave %v", row, s)
		}
	})
}
