package languages

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"

	"linco-tray/app/config"
	"linco-tray/app/proc"
	"linco-tray/app/trust"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
	"linco-tray/lsp"
)

// standalone is a Service in a process other than the app.
type standalone struct {
	*Service
	runner  *proc.Runner
	watcher *fsnotify.Watcher // nil if the system has none to spare
	calls   sync.WaitGroup
}

// unasked is the record of trust where there is nobody to put the question to.
type unasked struct{ *trust.Store }

func (unasked) Need(string) {}

func newStandalone(home string, news io.Writer) *standalone {
	cfg, err := config.Load(home)
	if err != nil { // the language servers need nothing from it but the chats' folder
		cfg = config.Defaults(home)
	}
	store, err := trust.Open(home)
	if err != nil {
		fmt.Fprintln(news, approval.Visible(err.Error()))
	}
	s := &standalone{runner: proc.New(proc.Options{Home: home, Hide: cfg.Secrets()})}
	s.Service = NewService(lsp.Options{Home: home, Runner: s.runner, Trust: unasked{store}}, cfg.DataDir, func(repair status.Alert) {
		fmt.Fprintln(news, approval.Visible(repair.Title+". "+repair.Text))
	})
	s.runner.Sweep()
	s.Recover(context.Background())
	if s.watcher, err = fsnotify.NewWatcher(); err == nil {
		_ = s.watcher.Add(home) // without a home nothing is trusted
		go s.followTrust()
	}
	return s
}

// followTrust stops a project's servers when another process revokes it. Requests check trust for themselves.
func (s *standalone) followTrust() {
	for {
		select {
		case e, open := <-s.watcher.Events:
			if !open {
				return
			}
			if filepath.Base(e.Name) != "trust.json" {
				continue
			}
		case <-s.watcher.Errors: // events were lost
		}
		s.StopUntrusted()
	}
}

func (s *standalone) close() {
	s.calls.Wait()
	if s.watcher != nil {
		s.watcher.Close()
	}
	s.Close()
	s.runner.Close()
}
