package linco

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

const (
	shutdownGrace = 2 * time.Second // for sending what is left when we stop
	wakeProbe     = 2 * time.Second // for the server to answer after the computer has slept
	closeGrace    = time.Second     // for the server's close frame to be read after a write has failed
)

// writeBuffers are held only while a frame is written.
var writeBuffers sync.Pool

// link is one WebSocket. One goroutine reads it and one writes it. The read deadline is the watchdog:
// it is set while the server owes us a pong, and moves on with every sign of life.
type link struct {
	*account
	ws     *websocket.Conn
	opened time.Time

	unprobed int         // the writer's: bytes written since the latest control ping
	ponging  atomic.Bool // a control pong is being written

	// account.mu guards the rest.
	pings    []uint64 // for each unanswered ping, the latest write before it
	owed     bool     // the read deadline is set
	proven   bool     // the server has shown that it accepts us
	unsure   bool     // the computer has slept since then
	pongsDue int
}

// connect runs one link until it ends, and reports whether the server ever accepted us on it.
func (a *account) connect(ctx context.Context, host channel.Host, endpoint *url.URL) (proven bool, err error) {
	ws, err := a.dial(ctx, endpoint)
	if err != nil {
		return false, err
	}
	l := &link{account: a, ws: ws, opened: time.Now()}
	ws.SetPongHandler(func(string) error { l.alive(); return nil })
	ws.SetPingHandler(l.controlPong)

	var readErr error
	readDone := make(chan struct{})
	go func() {
		defer close(readDone)
		readErr = l.read()
		ws.NetConn().Close() // frees a blocked writer
	}()
	stop := context.AfterFunc(ctx, func() { l.closeAfter(shutdownGrace, readDone) })
	defer stop()

	writeErr := l.write(ctx, readDone)
	l.closeAfter(closeGrace, readDone)
	<-readDone
	if err = readErr; errors.Is(err, net.ErrClosed) && writeErr != nil {
		err = writeErr
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if websocket.IsCloseError(err, websocket.CloseMessageTooBig) || errors.Is(writeErr, errTooLarge) {
		a.out.refuseLargest()
	}
	a.out.rewind()
	return l.proven, err
}

func (l *link) closeAfter(wait time.Duration, readDone <-chan struct{}) {
	select {
	case <-readDone:
	case <-time.After(wait):
		l.ws.NetConn().Close()
	}
}

func (a *account) dial(ctx context.Context, endpoint *url.URL) (*websocket.Conn, error) {
	stop := func() bool { return false }
	dialer := websocket.Dialer{
		Proxy:            http.ProxyFromEnvironment,
		HandshakeTimeout: a.cfg.ConnectTimeout,
		WriteBufferSize:  fragment,
		WriteBufferPool:  &writeBuffers,
		NetDialContext: func(dialCtx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(dialCtx, network, address) // the heartbeat does that job
			if err == nil {
				stop = context.AfterFunc(ctx, func() { conn.Close() }) // the handshake itself heeds only a deadline
			}
			return conn, err
		},
	}
	ws, response, err := dialer.DialContext(ctx, endpoint.String(), nil)
	stop()
	if response != nil {
		response.Body.Close()
		if errors.Is(err, websocket.ErrBadHandshake) {
			return nil, httpRefusal(response.StatusCode)
		}
	}
	return ws, err
}

func (l *link) read() error {
	in := newScanner()
	for {
		_, message, err := l.ws.NextReader()
		if err != nil {
			return err
		}
		body := &signsOfLife{link: l, r: message}
		f := parseFrame(in, body, l.host, l.cfg.MaxFrame)
		if _, _ = io.Copy(io.Discard, body); body.err != nil {
			f.discard()
			return body.err
		}
		l.handle(f)
		l.alive() // the time that the host took is not the server's silence
	}
}

// signsOfLife counts every piece of a frame for the watchdog, and remembers why the link failed.
type signsOfLife struct {
	link *link
	r    io.Reader
	err  error
}

func (s *signsOfLife) Read(p []byte) (int, error) {
	n, err := s.r.Read(p)
	if n > 0 {
		s.link.alive()
	}
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

// controlPong answers a WebSocket ping without the library's one-second deadline, which a slow link would miss.
// The ping is no sign of life: a proxy sends them too, for a server that is gone.
func (l *link) controlPong(data string) error {
	if l.ponging.CompareAndSwap(false, true) {
		go func() {
			defer l.ponging.Store(false)
			_ = l.ws.WriteControl(websocket.PongMessage, []byte(data), time.Time{}) // the reader sees a broken link too
		}()
	}
	return nil
}

// expect starts the watchdog. The caller holds account.mu.
func (l *link) expect() {
	if !l.owed {
		l.owed = true
		_ = l.ws.SetReadDeadline(time.Now().Add(l.cfg.PongTimeout))
	}
}

func (l *link) alive() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owed {
		_ = l.ws.SetReadDeadline(time.Now().Add(l.cfg.PongTimeout))
	}
}

// accepted notes that the server has spoken to us as to an account that it knows.
func (l *link) accepted() {
	l.mu.Lock()
	news := !l.proven || l.unsure
	l.proven, l.unsure = true, false
	l.mu.Unlock()
	if news {
		nudge.Send(l.work)
		l.host.SetLink(channel.Connected, "")
		l.log.Info("connected")
	}
}

// ponged confirms all that was written before the oldest unanswered ping.
func (l *link) ponged() {
	var turns []channel.Turn
	l.mu.Lock()
	if len(l.pings) > 0 {
		turns = l.out.confirm(l.pings[0])
		l.pings = l.pings[1:]
	}
	if len(l.pings) == 0 && len(l.out.sent) == 0 {
		l.owed = false
		_ = l.ws.SetReadDeadline(time.Time{})
	}
	l.mu.Unlock()
	delivered(l.host, turns)
}

// doubt stops claiming a connection that sleep has probably ended. The link is asked and not just dropped,
// because it may hold a message that the server will not send again.
func (l *link) doubt() {
	l.host.SetLink(channel.Connecting, "Checking the connection after sleep.")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsure, l.owed = true, true
	_ = l.ws.SetReadDeadline(time.Now().Add(min(wakeProbe, l.cfg.PongTimeout)))
}
