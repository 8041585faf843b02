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
	// shutdownGrace is how long replies may still take once the server is closing.
	shutdownGrace = time.Second
)

// Server holds a home's lock and answers calls.
type Server struct {
	lock     *flock.Flock
	listener net.Listener
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	running  sync.WaitGroup
	isAgent  func(pid int) bool // set by Serve

	mu       sync.Mutex
	handlers map[string]handler
}

type handler func(ctx context.Context, args json.RawMessage) (any, error)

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
// isAgent tells the processes that the app itself started, with their descendants.
func (s *Server) Serve(isAgent func(pid int) bool) {
	s.isAgent = isAgent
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

func (s *Server) answer(conn net.Conn) {
	defer conn.Close()
	pid, err := checkClient(conn)
	if err != nil {
		return
	}
	impatient := time.AfterFunc(requestPatience, func() { conn.Close() })
	defer context.AfterFunc(s.ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now().Add(shutdownGrace))
	})()
	var req request
	err = receive(conn, &req)
	impatient.Stop()
	if errors.Is(err, io.EOF) {
		return
	}
	var answer reply
	if err == nil {
		ctx, cancel := context.WithCancel(context.WithValue(s.ctx, callerKey{}, pid))
		defer cancel()
		go func() {
			_, _ = io.Copy(io.Discard, conn) // until the client goes away
			cancel()
		}()
		answer.Result, err = s.run(ctx, req)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = send(conn, answer)
}

func (s *Server) run(ctx context.Context, req request) (json.RawMessage, error) {
	s.mu.Lock()
	handle := s.handlers[req.Call]
	s.mu.Unlock()
	if handle == nil {
		return nil, fmt.Errorf("The running linco-tray does not know the call %q. Restart it, so that it is the same version as this command.", req.Call)
	}
	resp, err := handle(ctx, req.Args)
	if err != nil {
		return nil, err
	}
	return json.Marshal(resp)
}

type callerKey struct{}

// Caller returns, for a handler's context, the process that made the call. It comes from the system.
func Caller(ctx context.Context) (pid int) {
	pid, _ = ctx.Value(callerKey{}).(int)
	return pid
}

// Handle registers a call. Its context ends when the client goes away or the server closes.
// The client gets the text of its error.
func Handle[Req, Resp any](s *Server, name string, handle func(context.Context, Req) (Resp, error)) {
	s.register(name, func(ctx context.Context, args json.RawMessage) (any, error) {
		var req Req
		if err := json.Unmarshal(args, &req); err != nil {
			return nil, fmt.Errorf("The arguments of %q are not understood: %w", name, err)
		}
		return handle(ctx, req)
	})
}

// HandlePerson is Handle for a call with which an agent could approve its own requests.
func HandlePerson[Req, Resp any](s *Server, name string, handle func(context.Context, Req) (Resp, error)) {
	Handle(s, name, func(ctx context.Context, req Req) (resp Resp, err error) {
		if s.isAgent(Caller(ctx)) {
			return resp, errors.New("An agent that linco-tray started may not do this. Ask the person to run the command in their own terminal.")
		}
		return handle(ctx, req)
	})
}

func (s *Server) register(name string, handle handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handlers[name] != nil {
		panic("control: two handlers for " + name)
	}
	s.handlers[name] = handle
}
