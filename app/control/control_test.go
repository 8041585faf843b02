package control

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func serve(t *testing.T, home string) *Server {
	t.Helper()
	s, err := Listen(home, home)
	need.Must(t, err)
	t.Cleanup(func() { s.Close() })
	Handle(s, "echo", func(_ context.Context, text string) (string, error) { return text, nil })
	s.Serve(func(int) bool { return false })
	return s
}

func echoes(t *testing.T, home, text string) {
	t.Helper()
	if got, err := Call[string](t.Context(), home, "echo", text); got != text || err != nil {
		t.Errorf("got %d bytes back, and %v", len(got), err)
	}
}

func TestOneInstancePerHome(t *testing.T) {
	for _, home := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("long ", 25)+"home")} {
		if _, err := PID(t.Context(), home); !errors.Is(err, ErrNotRunning) || Locked(home) {
			t.Fatalf("before the start: %v", err)
		}
		first := serve(t, home)
		if _, err := Listen(home, home); !errors.Is(err, ErrRunning) || !Locked(home) {
			t.Fatalf("a second instance got %v", err)
		}
		echoes(t, home, strings.Repeat("é\n", 100_000))
		if pid, err := PID(t.Context(), home); pid != os.Getpid() {
			t.Errorf("got process %d, %v", pid, err)
		}
		need.Must(t, first.Close())
		if _, err := Call[string](t.Context(), home, "echo", ""); !errors.Is(err, ErrNotRunning) || Locked(home) {
			t.Fatalf("after the end: %v", err)
		}
		serve(t, home)
		echoes(t, home, "again")
	}
}

func TestLookingAtTheLockNeverKeepsTheAppFromStarting(t *testing.T) {
	home := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	var looking sync.WaitGroup
	defer looking.Wait()
	defer cancel()
	looking.Go(func() {
		for ctx.Err() == nil {
			Locked(home)
		}
	})
	for range 100 {
		lock, err := acquire(home)
		need.Must(t, err)
		lock.Close()
	}
}

func TestBadCallsLeaveTheServerWorking(t *testing.T) {
	home := t.TempDir()
	Handle(serve(t, home), "fail", func(context.Context, none) (none, error) { return none{}, io.EOF })
	for name, want := range map[string]string{"fail": "EOF", "unknown": "does not know the call", "echo": "not understood"} {
		_, err := Call[string](t.Context(), home, name, none{})
		need.Fails(t, err, want)
	}
	conn, _, err := dial(t.Context(), home)
	need.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "not JSON\n")
	need.Must(t, err)
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), `"error"`) {
		t.Errorf("got %q", answer)
	}
	echoes(t, home, "fine")
}

func TestAHandlerEndsWithItsClientOrTheServer(t *testing.T) {
	home := t.TempDir()
	s := serve(t, home)
	began, ended, result := make(chan none), make(chan none, 2), make(chan error)
	Handle(s, "wait", func(ctx context.Context, _ none) (none, error) {
		began <- none{}
		<-ctx.Done()
		ended <- none{}
		return none{}, errors.New("cut short")
	})
	call := func(ctx context.Context) {
		_, err := Call[none](ctx, home, "wait", none{})
		result <- err
	}
	ctx, leave := context.WithCancel(t.Context())
	go call(ctx)
	<-began
	leave()
	<-ended
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}

	silent, _, err := dial(t.Context(), home)
	need.Must(t, err)
	defer silent.Close()
	go call(t.Context())
	<-began
	need.Must(t, s.Close())
	need.Fails(t, <-result, "cut short")
}

type recorder struct {
	App
	answers chan approval.Answer
}

func (r recorder) Answer(_ string, a approval.Answer) error {
	r.answers <- a
	return nil
}

func TestTheServerSetsTheOriginAndChecksTheMode(t *testing.T) {
	home, app := t.TempDir(), recorder{answers: make(chan approval.Answer, 1)}
	HandleApp(serve(t, home), app)
	need.Must(t, Client{home}.Answer(t.Context(), "A1", approval.Answer{Verdict: approval.Allow, Origin: approval.Origin{Via: "menu"}}))
	if a := <-app.answers; a.Origin != (approval.Origin{Local: true, Via: "cli"}) || !a.Allowed() {
		t.Errorf("got %+v", a)
	}
	need.Fails(t, Client{home}.SetMode(t.Context(), "anything"), "not an approval mode")
}
