package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

// maxHosts is how many hosts a turn may ask about, so that a command cannot flood the person.
const maxHosts = 20

// proxy is a confined command's only way to other computers. It asks about each host before it even looks the name up.
type proxy struct {
	host   agent.Host
	grants func() approval.Grants
	ctx    context.Context // ends with the sandbox
	close  context.CancelFunc
	// These are set before anything connects.
	asker string                    // who a request says wants to connect
	tools map[string]func(net.Conn) // what serves the agent's tools, each by a name that cannot be guessed

	mu      sync.Mutex
	answers map[string]func() bool // this turn's, by host; each waits for the person
}

func newProxy(host agent.Host, grants func() approval.Grants) *proxy {
	p := &proxy{host: host, grants: grants, asker: "A command", answers: map[string]func() bool{}}
	p.ctx, p.close = context.WithCancel(context.Background())
	return p
}

// serve returns the address to give to commands.
func (p *proxy) serve(listener net.Listener) string {
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(p.ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String()
}

func (p *proxy) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.answers)
}

// HostRequest asks whether confined commands may connect to a host.
func HostRequest(host string) approval.Request { return hostRequest("A command", host) }

func hostRequest(asker, host string) approval.Request {
	return approval.Request{
		Kind: approval.Permission, Tool: "Network", Host: host,
		Detail: asker + " in the sandbox wants to connect to this host. Allowed once, it can be reached for the rest of this turn.",
	}
}

func (p *proxy) allowed(host string) bool {
	if slices.Contains(p.grants().Hosts, host) {
		return true
	}
	p.mu.Lock()
	answer := p.answers[host]
	if answer == nil && len(p.answers) < maxHosts {
		answer = sync.OnceValue(func() bool {
			answer := p.host.Ask(p.ctx, hostRequest(p.asker, host))
			if answer.Verdict == approval.AllowForProject { // the grant now answers, for as long as it lasts
				p.mu.Lock()
				defer p.mu.Unlock()
				delete(p.answers, host)
			}
			return answer.Allowed()
		})
		p.answers[host] = answer
	}
	p.mu.Unlock()
	return answer != nil && answer()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, port := strings.ToLower(r.URL.Hostname()), cmp.Or(r.URL.Port(), "80")
	address, host := net.JoinHostPort(name, port), name
	if port != "80" && port != "443" {
		host = address
	}
	switch {
	case p.tools[name] != nil:
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			p.tools[name](conn)
		}
	case !approval.IsHost(host) || r.Method != http.MethodConnect && r.URL.Scheme != "http":
		http.Error(w, "This is the proxy of linco-tray's sandbox. It takes HTTP and HTTPS requests for a named host.", http.StatusBadRequest)
	case !p.allowed(host):
		http.Error(w, "The sandbox refused this, because the person has not allowed "+host+".", http.StatusForbidden)
	case r.Method == http.MethodConnect:
		p.tunnel(w, address)
	default:
		(&httputil.ReverseProxy{
			Rewrite:   func(*httputil.ProxyRequest) {},
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialFor(address), DisableKeepAlives: true, DisableCompression: true},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, err.Error(), http.StatusBadGateway)
			},
		}).ServeHTTP(w, r)
	}
}

// dialFor returns a dialler for requests to one address. Whoever owns a name can point it at this computer, or at a
// cloud's metadata service, which is not what the person allowed.
func dialFor(target string) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		dialer := net.Dialer{Timeout: time.Minute}
		if name, _, _ := net.SplitHostPort(target); strings.EqualFold(address, target) && net.ParseIP(name) == nil && name != "localhost" {
			dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
				if at, _ := netip.ParseAddrPort(resolved); !at.Addr().Unmap().IsGlobalUnicast() {
					return errors.New("that name leads to this computer or its own link")
				}
				return nil
			}
		}
		return dialer.DialContext(ctx, network, address)
	}
}

func (p *proxy) tunnel(w http.ResponseWriter, address string) {
	remote, err := connect(p.ctx, address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer remote.Close()
	defer context.AfterFunc(p.ctx, func() { _ = remote.Close() })()
	command, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer command.Close()
	_, _ = io.WriteString(command, "HTTP/1.1 200 OK\r\n\r\n")
	relay(remote, buffered.Reader, command)
}

// relay copies both ways until the remote side has no more to say. An error is the end of the connection, which both sides see.
func relay(remote net.Conn, from io.Reader, to io.Writer) {
	go func() {
		_, _ = io.Copy(remote, from)
		_ = remote.(interface{ CloseWrite() error }).CloseWrite()
	}()
	_, _ = io.Copy(to, remote)
}

// forward passes connections to a port of the private network on to the same port of this computer, if the person allows that.
func (p *proxy) forward(listener net.Listener) {
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	host := net.JoinHostPort("localhost", port)
	context.AfterFunc(p.ctx, func() { _ = listener.Close() })
	go accept(listener, func(conn net.Conn) {
		defer conn.Close()
		if !p.allowed(host) {
			return
		}
		if remote, err := dialFor(host)(p.ctx, "tcp", host); err == nil {
			defer remote.Close()
			defer context.AfterFunc(p.ctx, func() { _ = remote.Close() })()
			relay(remote, conn, conn)
		}
	})
}

// connect reaches an address, through the user's own proxy if there is one.
func connect(ctx context.Context, address string) (net.Conn, error) {
	via, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return dialFor(address)(ctx, "tcp", address)
	}
	var conn net.Conn
	switch via.Scheme {
	case "http":
		conn, err = dialFor(address)(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "443")))
	default:
		err = fmt.Errorf("the sandbox cannot use the computer's %s proxy", via.Scheme)
	}
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if err = request.Write(conn); err == nil {
		var response *http.Response
		// TLS has the client speak first, so the reader's buffer takes nothing but the answer.
		if response, err = http.ReadResponse(bufio.NewReader(conn), request); err == nil && response.StatusCode != http.StatusOK { //nolint:bodyclose // the body is the tunnel
			err = errors.New("the computer's own proxy answered " + response.Status)
		}
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}
