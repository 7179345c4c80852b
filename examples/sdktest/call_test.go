package sdktest

import (
	"errors"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// BenchmarkCall times a call of echo on the SDK's example server, through Conn
// and through the SDK's own stdio transport, interleaved. It reports the median of
// each and their ratio.
//
// Run it on an idle machine. Only our server is in a session of its own, and
// Linux's autogroup scheduling treats the two differently under load.
func BenchmarkCall(b *testing.B) {
	for _, sdk := range sdks {
		s := mcpstdio.Server{Command: mcptest.Build(b, strings.ReplaceAll(sdk.name, "-", "")+"-server")}
		b.Run(sdk.name+"/32B", func(b *testing.B) { compareCalls(b, sdk, s, 32) })
		b.Run(sdk.name+"/1MB", func(b *testing.B) { compareCalls(b, sdk, s, 1_000_000) })
	}
}

func compareCalls(b *testing.B, sdk sdk, s mcpstdio.Server, size int) {
	conn, err := mcpstdio.Start(b.Context(), s)
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	ours, oursErr := sdk.overConn(b.Context(), conn)
	peer, peerErr := sdk.overItsOwn(b.Context(), s)
	if err := errors.Join(oursErr, peerErr); err != nil {
		b.Fatal(err)
	}
	defer func() { _ = peer.close() }()

	text := strings.Repeat("x", size)
	echo := func(s session) func() {
		return func() {
			if got, err := s.call(b.Context(), "echo", text); err != nil || !strings.HasSuffix(got, text) {
				b.Fatalf("got %.40q, %v", got, err)
			}
		}
	}
	took := mcptest.Interleave(b, echo(ours), echo(peer))
	b.ReportMetric(took[0], "conn-ns/call")
	b.ReportMetric(took[1], "sdk-ns/call")
	b.ReportMetric(took[0]/took[1], "ratio")
}
