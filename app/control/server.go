package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// requestPatience is how long a client may take to say what it wants.
	requestPatience = 30 * time.Second
	// lastWords is how long replies may still take once the server is closing.
	lastWords = time.Second
)

// Server holds a home's lock and answers calls.
type Server struct {
	lock     *flock.Flock
	listener net.Listener
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	handlers map[string]handler
}

// handler answers one connection. Its error is the reply, so it returns nil once it has sent one.
type handler func(ctx context.Context, args json.RawMessage, conn *Stream) error

// Listen claims a home and opens its socket. It fails with ErrRunning if another instance has the home, and names
// a linco-connect that runs on dataDir. Calls wait until Serve.
func Listen(home, dataDir string) (*Server, error) {
	lock, err := acquire(home)
	if err != nil {
		return nil, err
	}
	if err := CheckLincoConnect(dataDir); err != nil {
		lock.Close()
		return nil, err
	}
	listener, err := listen(home)
	if err != nil {
		lock.Close()
		return nil, fmt.Errorf("Cannot open the control socket: %w. Keep LINCO_HOME on a local disk.", err)
	}
	s := &Server{lock: lock, listener: listener, handlers: map[string]handler{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Serve starts answering calls in the background. The command line takes the first answer to mean that the app is up.
func (s *Server) Serve() {
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err == nil {
				s.running.Go(func() { s.answer(conn) })
				continue
			}
			select { // closed, or out of file descriptors for now
			case <-s.ctx.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
}

// Close ends every call, waits for the handlers and gives up the home. `stop` waits for that, so call it last.
// A handler must not call it.
func (s *Server) Close() error {
	s.cancel()
	s.listener.Close()
	s.running.Wait()
	return s.lock.Close()
}

func (s *Server) answer(raw net.Conn) {
	defer raw.Close()
	pid, err := checkClient(raw)
	if err != nil {
		return
	}
	conn := newStream(raw)
	impatient := time.AfterFunc(requestPatience, func() { raw.Close() })
	defer context.AfterFunc(s.ctx, func() {
		_ = raw.SetReadDeadline(time.Now())
		_ = raw.SetWriteDeadline(time.Now().Add(lastWords))
	})()
	var req request
	err = conn.receive(&req)
	impatient.Stop()
	if err == nil {
		s.mu.Lock()
		handle := s.handlers[req.Call]
		s.mu.Unlock()
		if handle == nil {
			err = fmt.Errorf("The running linco-tray does not know the call %q. Restart it, so that it is the same version as this command.", req.Call)
		} else {
			ctx, cancel := context.WithCancel(context.WithValue(s.ctx, callerKey{}, pid))
			defer cancel()
			err = handle(ctx, req.Args, conn)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		_ = conn.send(reply{Error: err.Error()})
	}
}

type callerKey struct{}

// Caller returns, for a handler's context, the process that made the call. It comes from the system.
func Caller(ctx context.Context) (pid int) {
	pid, _ = ctx.Value(callerKey{}).(int)
	return pid
}

func register[Req any](s *Server, name string, handle func(context.Context, Req, *Stream) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handlers[name] != nil {
		panic("control: two handlers for " + name)
	}
	s.handlers[name] = func(ctx context.Context, args json.RawMessage, conn *Stream) error {
		var req Req
		if err := json.Unmarshal(args, &req); err != nil {
			return fmt.Errorf("The arguments of %q are not understood: %w", name, err)
		}
		if err := handle(ctx, req, conn); err != nil {
			return errors.New(err.Error()) // an EOF of the handler's own is a reply like any other
		}
		return nil
	}
}

// Handle registers a call. Its context ends when the client goes away or the server closes.
// The client gets the text of its error.
func Handle[Req, Resp any](s *Server, name string, handle func(context.Context, Req) (Resp, error)) {
	register(s, name, func(ctx context.Context, req Req, conn *Stream) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		resp, err := handle(ctx, req)
		if err != nil {
			return err
		}
		result, err := json.Marshal(resp)
		if err == nil {
			_ = conn.send(reply{Result: result})
		}
		return err
	})
}

// HandleStream registers a call that becomes a duplex stream. The handler refuses with an error, which Dial returns,
// or returns the function that serves the stream. That reads EOF when the client goes away; the stream is closed,
// and the context ends, when it returns or the server closes.
func HandleStream[Req any](s *Server, name string, handle func(context.Context, Req) (serve func(*Stream), err error)) {
	register(s, name, func(ctx context.Context, req Req, conn *Stream) error {
		serve, err := handle(ctx, req)
		if err != nil {
			return err
		}
		_ = conn.send(reply{}) // serve runs even if the client has gone, to release what handle took
		serve(conn)
		return nil
	})
}
