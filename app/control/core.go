package control

import (
	"context"
	"os"
	"runtime"

	"linco-tray/app/version"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

// App is what the command line needs from the running app. Errors are sentences for the person.
type App interface {
	// Status may leave PID, Version and Goroutines empty.
	Status() Status
	// Answer settles a request. The origin is already set: local, via "cli".
	Answer(id string, a approval.Answer) error
	// SetMode sets the mode of every chat, and the default for new ones.
	SetMode(mode approval.Mode) error
	// Trust and Revoke take absolute paths.
	Trust(dirs ...string) error
	Revoke(dir string) error
	// Reload reads the settings again. After an error the old ones still apply.
	Reload() error
	// Quit starts the shutdown, and returns without waiting for it.
	Quit()
	// PageURL starts the test page if needed, and returns an address with a token.
	PageURL() (string, error)
}

// Status describes the running app.
type Status struct {
	status.Snapshot
	PID     int    `json:"pid"`
	Version string `json:"version"`
	// ConfigProblem says why the file on disk is not in force.
	ConfigProblem string `json:"configProblem,omitempty"`
	// Page is the test page's address, without a token. It is empty while the page is off.
	Page string `json:"page,omitempty"`
	Tray bool   `json:"tray"`
	// Goroutines shows a leak, if it grows from one idle moment to the next.
	Goroutines int `json:"goroutines"`
}

type none struct{}

type answerArgs struct {
	ID     string          `json:"id"`
	Answer approval.Answer `json:"answer"`
}

// HandleApp registers the calls that Client makes.
func HandleApp(s *Server, app App) {
	Handle(s, "status", func(context.Context, none) (Status, error) {
		st := app.Status()
		st.PID, st.Version, st.Goroutines = os.Getpid(), version.Version, runtime.NumGoroutine()
		return st, nil
	})
	HandlePerson(s, "page", func(context.Context, none) (string, error) { return app.PageURL() })
	HandlePerson(s, "answer", action(func(args answerArgs) error {
		args.Answer.Origin = approval.Origin{Local: true, Via: "cli"}
		return app.Answer(args.ID, args.Answer)
	}))
	HandlePerson(s, "mode", action(func(name string) error {
		mode, err := approval.ParseMode(name)
		if err != nil {
			return err
		}
		return app.SetMode(mode)
	}))
	HandlePerson(s, "trust", action(func(dirs []string) error { return app.Trust(dirs...) }))
	Handle(s, "revoke", action(app.Revoke))
	Handle(s, "reload", action(func(none) error { return app.Reload() }))
	Handle(s, "quit", action(func(none) error {
		app.Quit()
		return nil
	}))
}

func action[Req any](do func(Req) error) func(context.Context, Req) (none, error) {
	return func(_ context.Context, req Req) (none, error) { return none{}, do(req) }
}

// Client calls the App that runs on a home. Each method returns ErrNotRunning if there is none.
type Client struct{ Home string }

func (c Client) do(ctx context.Context, name string, req any) error {
	_, err := Call[none](ctx, c.Home, name, req)
	return err
}

// Status calls App.Status.
func (c Client) Status(ctx context.Context) (Status, error) {
	return Call[Status](ctx, c.Home, "status", none{})
}

// PageURL calls App.PageURL.
func (c Client) PageURL(ctx context.Context) (string, error) {
	return Call[string](ctx, c.Home, "page", none{})
}

// Answer calls App.Answer.
func (c Client) Answer(ctx context.Context, id string, a approval.Answer) error {
	return c.do(ctx, "answer", answerArgs{id, a})
}

// SetMode calls App.SetMode.
func (c Client) SetMode(ctx context.Context, mode approval.Mode) error {
	return c.do(ctx, "mode", mode)
}

// Trust calls App.Trust.
func (c Client) Trust(ctx context.Context, dirs ...string) error { return c.do(ctx, "trust", dirs) }

// Revoke calls App.Revoke.
func (c Client) Revoke(ctx context.Context, dir string) error { return c.do(ctx, "revoke", dir) }

// Reload calls App.Reload.
func (c Client) Reload(ctx context.Context) error { return c.do(ctx, "reload", none{}) }

// Quit calls App.Quit.
func (c Client) Quit(ctx context.Context) error { return c.do(ctx, "quit", none{}) }
