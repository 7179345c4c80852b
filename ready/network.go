package ready

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
)

var errHangsUp = errors.New("the listener hangs up at once")

func (c Condition) probePort(ctx context.Context, tree *engine.Tree) error {
	if !c.anyOwner {
		if err := c.checkListener(tree, netip.Addr{}); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	conn, err := dial(ctx, net.JoinHostPort("localhost", strconv.Itoa(int(c.port))))
	if err != nil {
		return err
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

func (c Condition) probeURL(ctx context.Context, tree *engine.Tree) error {
	if ctx.Err() == nil {
		return c.get(ctx, tree)
	}
	// There is no time to connect, but a stranger may be why the tree died.
	host := c.url.Hostname()
	if at, _ := netip.ParseAddr(host); !c.anyOwner && (meansLoopback(host) || isLocal(at)) {
		if err := c.checkMember(tree, at); isStranger(err) {
			return err
		}
	}
	return ctx.Err()
}

// get follows no redirect and uses no proxy: either would ask another server.
func (c Condition) get(ctx context.Context, tree *engine.Tree) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url.String(), nil)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	request.Header.Set("Accept", "text/html, */*;q=0.8") // a single-page app is served only to those who want one
	if user := c.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	transport := &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{}}
	transport.DialContext = func(_ context.Context, _, addr string) (net.Conn, error) {
		conn, err := dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() }) // the transport would wait out a handshake
		far := ipOf(conn.RemoteAddr())
		if far != ipOf(conn.LocalAddr()) && !isLocal(far) {
			return conn, nil
		}
		transport.TLSClientConfig.InsecureSkipVerify = true // a development server signs its own certificate
		if err := c.admit(tree, far); err != nil {
			return nil, err
		}
		return conn, nil
	}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, io.EOF) {
		return errors.New("the listener hangs up without an answer")
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode > http.StatusForbidden { // a server that turns us away is up
		return fmt.Errorf("the answer is %s", printable.Escape(tree.Redactor().Text(response.Status)))
	}
	return nil
}

// admit refuses a stranger that has accepted a connection to at, before anything is sent to it.
func (c Condition) admit(tree *engine.Tree, at netip.Addr) error {
	if c.anyOwner {
		return nil
	}
	err := c.checkMember(tree, at)
	if errors.Is(err, errNoListener) { // yet something accepted
		err = c.stranger(tree, 0)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// checkMember is checkListener for a URL that has led to at.
func (c Condition) checkMember(tree *engine.Tree, at netip.Addr) error {
	if meansLoopback(c.url.Hostname()) {
		at = netip.Addr{} // another client may choose the other address
	}
	return c.checkListener(tree, at)
}

func dial(ctx context.Context, addr string) (net.Conn, error) {
	var dialer net.Dialer
	host, port, _ := net.SplitHostPort(addr)
	if !meansLoopback(host) {
		return dialer.DialContext(ctx, "tcp", addr)
	}
	conn, err := dialer.DialContext(ctx, "tcp", "127.0.0.1:"+port)
	if err != nil {
		if conn, err := dialer.DialContext(ctx, "tcp", "[::1]:"+port); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// meansLoopback reports whether host stands for both 127.0.0.1 and ::1. As in browsers
// and curl, the resolver has no say in that.
func meansLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsUnspecified() || strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost")
}

// isLocal reports whether ip is an address of this machine.
func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs() // Android refuses
	return slices.ContainsFunc(own, func(addr net.Addr) bool {
		prefix, err := netip.ParsePrefix(addr.String())
		return err == nil && prefix.Addr() == ip
	})
}

func ipOf(addr net.Addr) netip.Addr {
	return addr.(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("")
}
