// Package web serves the test page on the loopback interface. See auth.go for who may use it.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

//go:embed static
var static embed.FS

// Backend is the app, as the page sees it. Errors are shown to the person as they are.
type Backend interface {
	Snapshot() status.Snapshot
	// Watch signals, without counting, that the snapshot has changed, until ctx ends.
	Watch(ctx context.Context) <-chan struct{}
	Answer(id string, a approval.Answer) error
	// SetMode sets the mode of every chat, and of new ones.
	SetMode(approval.Mode, approval.Origin) error
	SetChatMode(channel.Address, approval.Mode, approval.Origin) error
	// Roster and Terminals list what the snapshot lacks: the chats that are not in memory, and the agents in terminals.
	Roster() *chat.Roster
	Terminals() []status.Terminal
	// LatestChanges words what a chat or a terminal last changed in a folder. It is empty if that is nothing.
	LatestChanges(id, dir string) string
	StopChat(id string)
	StopTerminal(id string)
	// Remove ends all that belongs to a chat which is gone for good.
	Remove(channel.Address)
	Trusted(dir string) bool
	Trust(dir string, origin approval.Origin) error
	// Decisions reads the audit, latest first.
	Decisions() ([]approval.Record, error)

	// Agents lists the installed agents, the preferred one first. It is called when a tab connects or starts a chat.
	Agents() []agent.Info
	// Commands lists those that a chat takes. The address has no key for a chat that has not begun.
	Commands(channel.Address) []event.Option
	// Projects lists the folders in which a new chat with an agent may want to work, latest first.
	Projects(ctx context.Context, agent string) []string

	// KeyFile is where the server keeps the secret behind its sign-ins. It is one of the app's own credentials.
	KeyFile() string
}

// View is a further screen of the page, with an entry in its side bar. URL("view=" + Name) opens it.
type View struct {
	Name  string `json:"name"` // lower-case letters
	Label string `json:"label"`
	Icon  string `json:"icon,omitempty"` // of those at the end of index.html
	// Module is an ES module whose default export is an OpenView (frames.d.ts). It may import those in /static/.
	Module []byte `json:"-"`
	// API gets the signed-in page's requests below /api/views/NAME, with that prefix removed. See JSON.
	API http.Handler `json:"-"`
	// Revision, if set, changes when what the view shows is out of date. The frames carry it while the view is shown.
	Revision func() uint64 `json:"-"`
}

// Server is the page's server. It costs nothing until it is started, and may be started again after Stop.
type Server struct {
	backend Backend
	chats   *page.Channel
	log     *slog.Logger
	tabs    *openTabs

	mu    sync.Mutex
	views []View
	site  *site // nil unless serving
}

// site is the server from one Start to its Stop.
type site struct {
	backend Backend
	chats   *page.Channel
	views   []View
	address netip.AddrPort
	secret  secret
	runID   string // random, so that a pass is worthless once serving has stopped
	tickets tickets
	enter   func() (leave func()) // counts a tab in
	stop    func()
}

// New returns a server that is not serving.
func New(backend Backend, chats *page.Channel, log *slog.Logger) *Server {
	tabs := &openTabs{file: filepath.Join(filepath.Dir(backend.KeyFile()), "open-tab"), log: log}
	return &Server{backend: backend, chats: chats, log: log, tabs: tabs}
}

// AddView adds a view. Call it before Start.
func (s *Server) AddView(v View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views = append(s.views, v)
}

// Start begins serving, unless it already is. A host that is not a loopback address is read as 127.0.0.1,
// and a port that cannot be had as any free one.
func (s *Server) Start(host string, port int) error { return s.start(host, port, port) }

func (s *Server) start(host string, configured, port int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.site != nil {
		return nil
	}
	key, err := loadSecret(s.backend.KeyFile())
	if err != nil {
		return fmt.Errorf("The test page could not keep its key: %w", err)
	}
	listener, err := s.listen(host, port)
	if err != nil {
		return fmt.Errorf("The test page could not listen on this computer: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	st := &site{backend: s.backend, chats: s.chats, views: s.views, secret: key, runID: rand.Text(), address: listener.Addr().(*net.TCPAddr).AddrPort()}
	st.enter = func() func() { return s.tabs.enter(ctx, configured, int(st.address.Port())) }
	server := &http.Server{
		Handler:           st.routes(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	st.stop = func() {
		s.tabs.end(cancel) // ends the WebSockets, which Close does not know of
		server.Close()
		listener.Close() // Serve may not have taken it over yet
	}
	s.site = st
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("the test page stopped", "error", err)
			s.Stop()
		}
	}()
	s.log.Info("serving the test page", "address", st.address.String())
	return nil
}

// Resume is Start if a tab was open when serving last stopped, so that the tab finds the app again.
func (s *Server) Resume(host string, port int) {
	last, open := s.tabs.take(port)
	if !open {
		return
	}
	if err := s.start(host, port, last); err != nil {
		s.log.Warn("cannot serve the test page again", "error", err)
	}
}

// TurnOff is Stop, after which Resume does nothing.
func (s *Server) TurnOff() {
	s.Stop()
	s.tabs.forget()
}

func (s *Server) listen(host string, port int) (net.Listener, error) {
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		if host != "" && host != "localhost" {
			s.log.Warn("the test page serves only this computer, so it ignores the configured host", "host", host)
		}
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err == nil {
		return listener, nil
	}
	s.log.Warn("the test page takes a free port instead of the configured one", "error", err)
	return net.Listen("tcp", net.JoinHostPort(host, "0"))
}

// Stop stops serving and disconnects every tab. Running turns go on.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.site != nil {
		s.site.stop()
		s.site = nil
	}
}

func (s *Server) current() *site {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.site
}

// Serving reports whether the server is started.
func (s *Server) Serving() bool { return s.current() != nil }

// Address is the page's address without a token, such as "http://127.0.0.1:3011/". It is empty unless serving.
func (s *Server) Address() string {
	if st := s.current(); st != nil {
		return st.root()
	}
	return ""
}

func (st *site) root() string { return "http://" + st.address.String() + "/" }

// URL returns a link that signs one browser in, once and soon. Never log it. It is empty unless serving.
// The fragment may be empty, "request=ID" or "view=NAME".
func (s *Server) URL(fragment string) string {
	st := s.current()
	if st == nil {
		return ""
	}
	link := st.root() + "?token=" + st.tickets.issue(forLink, "")
	if fragment != "" {
		link += "#" + fragment
	}
	return link
}
