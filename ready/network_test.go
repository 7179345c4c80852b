package ready_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

// outsider returns an unstarted server outside every tree. It skips a test if the address cannot be had.
func outsider(t *testing.T, ip string, handler http.HandlerFunc) (server *httptest.Server, port int) {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	if err != nil {
		t.Skip(err)
	}
	server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	t.Cleanup(server.Close)
	return server, listener.Addr().(*net.TCPAddr).Port
}

func needPorts(t *testing.T) {
	if _, err := ports.Of(nil); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
}

func TestAnswersThatShowAServerUp(t *testing.T) {
	t.Parallel()
	var asked atomic.Bool
	for name, status := range map[string]func(*http.Request) int{
		"400":        func(*http.Request) int { return 400 },
		"401":        func(*http.Request) int { return 401 },
		"403":        func(*http.Request) int { return 403 },
		"a redirect": func(r *http.Request) int { return only(r.URL.Path == "/", 302) },
		"for HTML":   func(r *http.Request) int { return only(strings.Contains(r.Header.Get("Accept"), "text/html"), 200) },
		"for JSON":   func(r *http.Request) int { return only(strings.Contains(r.Header.Get("Accept"), "*/*"), 200) },
		"for a user": func(r *http.Request) int {
			user, password, _ := r.BasicAuth()
			return only(user == "me" && password == "p@ss", 200)
		},
		"not the first": func(r *http.Request) int {
			if !asked.Swap(true) {
				<-r.Context().Done()
			}
			return 200
		},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := command(t, fixture.Hang())
			server, port := outsider(t, "127.0.0.1", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status(r))
			})
			server.Start()
			if err := start(t, cmd, fmt.Sprintf("any:http://me:p%%40ss@localhost:%d/", port)); err != nil {
				t.Error(err)
			}
		})
	}
}

func only(wanted bool, status int) int {
	if wanted {
		return status
	}
	return http.StatusNotFound
}

func TestAFailureGivesTheStatus(t *testing.T) {
	cmd := command(t, fixture.Hang())
	ctx, cancel := context.WithCancel(patient(t))
	defer cancel()
	var requests atomic.Int32
	server, _ := outsider(t, "127.0.0.1", func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 5 {
			cancel()
		}
		w.WriteHeader(http.StatusNotFound)
	})
	server.Start()
	wantError(t, ready.Start(ctx, cmd, "any:"+server.URL), "404 Not Found")
}

func TestThisMachineGoesByAddress(t *testing.T) {
	t.Parallel()
	loopback := []string{"localhost", "app.localhost", "A.B.LocalHost.", "0.0.0.0", "[::]"}
	names := map[string][]string{"127.0.0.1": loopback, "::1": loopback}
	own, _ := net.InterfaceAddrs()
	for _, addr := range own {
		if ip, _, _ := net.ParseCIDR(addr.String()); ip.To4() != nil && ip.IsGlobalUnicast() {
			names[ip.String()] = []string{ip.String()}
			break
		}
	}
	for ip, hosts := range names {
		t.Run(ip, func(t *testing.T) {
			cmd := command(t, fixture.Hang())
			server, port := outsider(t, ip, func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(only(r.ProtoMajor == 2, 200)) })
			server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2"}}
			server.StartTLS()
			var urls []string
			for _, host := range hosts {
				urls = append(urls, fmt.Sprintf("any:https://%s:%d/", host, port))
			}
			if err := start(t, cmd, urls...); err != nil {
				t.Error(err)
			}
			needPorts(t)
			strict := strings.TrimPrefix(urls[len(urls)/2], "any:")
			wantError(t, start(t, another(t, fixture.Exit(1)), strict), fmt.Sprintf("process %d (", os.Getpid()))
		})
	}
}

func TestTheListenerAtTheAddressIsJudged(t *testing.T) {
	t.Parallel()
	needPorts(t)
	stranger, port := outsider(t, "::1", func(http.ResponseWriter, *http.Request) { t.Error("a stranger was asked") })
	stranger.Start()
	ours := fmt.Sprint("127.0.0.1:", port)
	wantError(t, start(t, serving(t, ours), "http://"+ours, stranger.URL), "not ready for "+stranger.URL, "not in the tree")
}

func TestPortZero(t *testing.T) {
	t.Parallel()
	needPorts(t)
	cmd := serving(t, ":0")
	if _, err := ready.Port(patient(t), cmd); !errors.Is(err, proctree.ErrNotStarted) {
		t.Errorf("before Start: %v", err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	port, err := ready.Port(patient(t), cmd)
	if err != nil {
		t.Fatal(err)
	}
	page, err := ready.Parse(fmt.Sprint("http://127.0.0.1:", port))
	if err := errors.Join(err, ready.Watch(cmd, page).Wait(patient(t))); err != nil {
		t.Error(err)
	}
}

func TestSeveralPortsAndNone(t *testing.T) {
	needPorts(t)
	listen := fixture.Listen(filepath.Join(t.TempDir(), "address"))
	cmd := command(t, listen, listen, fixture.Print("up\n"), fixture.Hang())
	if err := start(t, cmd, "log:up"); err != nil {
		t.Fatal(err)
	}
	all, err := ready.Ports(patient(t), cmd)
	if err != nil || len(all) != 2 || !slices.IsSorted(all) {
		t.Errorf("Ports = %v, %v", all, err)
	}
	_, err = ready.Port(patient(t), cmd)
	wantError(t, err, fmt.Sprint(all))

	dead := another(t, fixture.Exit(7))
	if err := dead.Start(); err != nil {
		t.Fatal(err)
	}
	_, err = ready.Port(patient(t), dead)
	wantError(t, err, "exit status 7")
}
