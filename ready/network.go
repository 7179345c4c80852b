package ready

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
)

var errHangsUp = errors.New("the listener hangs up at once")

// probe looks once, and returns what stands in the way of a port or a URL.
func (c Condition) probe(ctx context.Context, tree *engine.Tree) error {
	if c.url == nil {
		return c.probePort(ctx, tree)
	}
	err := c.get(ctx, tree)
	if err != nil && ctx.Err() != nil && !c.anyListener && isLoopback(c.url.Hostname()) {
		// There is no time to connect, but a stranger may be why the tree died.
		if stranger, ok := errors.AsType[*strangerError](c.checkListener(tree)); ok {
			return stranger
		}
	}
	return err
}

func (c Condition) probePort(ctx context.Context, tree *engine.Tree) error {
	if !c.anyListener {
		if err := c.checkListener(tree); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	conn, err := dial(ctx, net.JoinHostPort("localhost", strconv.Itoa(int(c.port))))
	if err != nil {
		return errNoListener
	}
	defer conn.Close()
	return checkOpen(conn)
}

// checkOpen fails if the other end hangs up at once.
func checkOpen(conn net.Conn) error {
	_ = conn.SetReadDeadline(time.Now().Add(hangUpWait))
	if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return errHangsUp
	}
	return nil
}

// get follows no redirect and uses no proxy: either would ask another server.
func (c Condition) get(ctx context.Context, tree *engine.Tree) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url.String(), nil)
	if err != nil {
		return err
	}
	client := http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext:       func(_ context.Context, _, addr string) (net.Conn, error) { return c.dialMember(ctx, tree, addr) },
			// A development server signs its own certificate.
			TLSClientConfig: &tls.Config{InsecureSkipVerify: isLoopback(c.url.Hostname())},
		},
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the answer is %s", printable.Escape(response.Status))
	}
	return nil
}

// dialMember refuses a stranger on this machine before anything is sent to it.
func (c Condition) dialMember(ctx context.Context, tree *engine.Tree, addr string) (net.Conn, error) {
	conn, err := dial(ctx, addr)
	if err != nil || c.anyListener {
		return conn, err
	}
	near, far := conn.LocalAddr().(*net.TCPAddr).IP, conn.RemoteAddr().(*net.TCPAddr).IP
	if !far.IsLoopback() && !far.Equal(near) {
		return conn, nil
	}
	err = c.checkListener(tree)
	if errors.Is(err, errNoListener) { // yet something accepted
		err = c.stranger(tree, 0)
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func dial(ctx context.Context, addr string) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}
