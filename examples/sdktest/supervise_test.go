package sdktest

import (
	"context"
	"errors"
	"testing"
	"time"

	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

func TestReplyBehindOtherText(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		t.connect(server())
		t.wantAnswer("run", script(fixture.Print("\x1b]9;4;0\a")), "ran")
		t.wantAnswer("run", script(fixture.Print("Loading... ")), "ran")
		t.wantCleanClose()
	})
}

func TestClosingTheSessionEndsSupervision(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		var group mcpstdio.Group
		err := group.Supervise(t.ctx, "s", server(), mcpstdio.Restart{}, func(ctx context.Context, conn *mcpstdio.Conn) error {
			session, err := t.sdk.overConn(ctx, conn)
			if err != nil {
				return err
			}
			return session.close()
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestSessionThatTheSDKEndsIsNotLostInSilence(t *testing.T) {
	t.Parallel()
	nullID := script(fixture.Print(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}` + "\n"))
	for tool, text := range map[string]string{"repeat": "100000", "run": nullID} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
			defer cancel()
			use := func(ctx context.Context, conn *mcpstdio.Conn) error {
				session, err := connectGoSDK(ctx, &gosdk.IOTransport{Reader: conn, Writer: conn, MaxLineLength: 1 << 10})
				if err != nil {
					return err
				}
				defer session.close() //nolint:errcheck // a careless host
				_, _ = session.call(ctx, tool, text)
				<-ctx.Done()
				return nil
			}
			var group mcpstdio.Group
			restart := mcpstdio.Restart{Limit: 1, Delay: time.Millisecond}
			if err := group.Supervise(ctx, "s", server(), restart, use); err == nil || ctx.Err() != nil {
				t.Errorf("Supervise gave %v", err)
			}

			err := group.Apply(ctx, map[string]mcpstdio.Server{"applied": server()}, restart,
				func(ctx context.Context, _ string, conn *mcpstdio.Conn) error { return use(ctx, conn) })
			witness.Eventually(t, "a restart", func() bool { return group.Status()["applied"].Restarts == 1 })
			if err = errors.Join(err, group.Shutdown(ctx)); err != nil {
				t.Error(err)
			}
		})
	}
}
