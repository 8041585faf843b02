package matrix

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"linco-tray/app/dev/testkit/need"
)

// Proxy stands between the bot and the homeserver, and can lose the answers to calls that the homeserver has acted on.
type Proxy struct {
	*httptest.Server
	down      atomic.Bool
	next      atomic.Pointer[string]
	forgetful atomic.Bool
}

// Proxy starts one.
func (s *Server) Proxy() *Proxy {
	target, err := url.Parse(s.URL)
	need.Must(s.t, err)
	p, forward := &Proxy{}, httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(res *http.Response) error {
		if part := p.next.Load(); p.down.Load() || part != nil && strings.Contains(res.Request.URL.Path, *part) && p.next.CompareAndSwap(part, nil) {
			return errors.New("lost on purpose")
		}
		return nil
	}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.forgetful.Load() && strings.Contains(r.URL.Path, "/send/") {
			r.URL.Path, r.URL.RawPath = r.URL.Path+rand.Text(), ""
		}
		forward.ServeHTTP(w, r)
	}))
	s.t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// SetDown loses every answer, or none again.
func (p *Proxy) SetDown(down bool) { p.down.Store(down) }

// LoseNext loses the answer to the next call whose path has this part.
func (p *Proxy) LoseNext(part string) { p.next.Store(&part) }

// ForgetTransactions gives each event that is sent a new one, so that the homeserver cannot tell a repeat.
func (p *Proxy) ForgetTransactions() { p.forgetful.Store(true) }
