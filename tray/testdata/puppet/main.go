// Command puppet runs the tray for its tests. It reads states and alerts as JSON, and prints the calls that it gets.
// It is a program of its own because systray runs once per process, and has a data race.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"slices"
	"sync"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

type puppet struct {
	mu      sync.Mutex
	state   tray.State
	changes chan struct{}
	alerts  chan status.Alert
	quit    func()
}

func main() {
	ctx, quit := context.WithCancel(context.Background())
	p := &puppet{changes: make(chan struct{}, 1), alerts: make(chan status.Alert, 100), quit: quit}
	fmt.Println("available", tray.Available())
	for _, check := range tray.Diagnose() {
		fmt.Println("check", check.Name, check.OK, check.Fix != "")
	}
	log.SetFlags(0)
	log.SetOutput(io.MultiWriter(os.Stdout, os.Stderr))
	go p.read()
	tray.Run(ctx, p, slog.Default())
	fmt.Println("returned")
}

func (p *puppet) read() {
	defer p.quit()
	for in := json.NewDecoder(os.Stdin); ; {
		var order struct {
			State      *status.Snapshot
			Alert      *status.Alert
			Everything bool
		}
		if in.Decode(&order) != nil {
			return
		}
		if order.Alert != nil {
			p.alerts <- *order.Alert
		}
		p.change(func(s *tray.State) {
			if order.State != nil {
				s.Snapshot = *order.State
			}
			if order.Everything {
				addSections(s)
			}
		})
	}
}

func addSections(s *tray.State) {
	s.Connect = func() error { return say("connect") }
	s.TurnNotices = &tray.Switch{On: true, Set: func(on bool) error { return say("turn notices", on) }}
	s.KeepAwake = &tray.KeepAwake{When: tray.AwakeWorking, Set: func(when tray.Awake) error { return say("awake", when) }}
	s.Updates = &tray.Updates{Current: "1.2.2", Check: func() error { return say("check updates") }}
	s.Languages = &tray.Languages{
		Servers:  []tray.Server{{ID: "gopls", Project: "/src/shop"}},
		Installs: []tray.Install{{ID: "pyright", Progress: "downloading"}},
		Trusted:  []string{"/src/shop"},
		Stop:     func(s tray.Server) error { return say("stop server", s.ID) },
		Revoke:   func(folder string) error { return say("revoke", folder) },
	}
}

func (p *puppet) change(edit func(*tray.State)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.state)
	select {
	case p.changes <- struct{}{}:
	default:
	}
}

func say(words ...any) error {
	_, err := fmt.Println(words...)
	return err
}

func (p *puppet) State() tray.State {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// Answer prints even an answer to a request that is over, so that tests see what the tray itself lets through.
func (p *puppet) Answer(id string, a approval.Answer) error {
	defer p.change(func(s *tray.State) {
		s.Requests = slices.DeleteFunc(slices.Clone(s.Requests), func(r approval.Request) bool { return r.ID == id })
	})
	return say("answer", id, a.Verdict, a.Origin.Via, a.Origin.Local)
}

func (p *puppet) SetMode(chat string, mode approval.Mode, o approval.Origin) error {
	return say("mode", chat, mode, o.Via)
}

func (p *puppet) ServePage(on bool) error {
	p.change(func(s *tray.State) { s.PageServed = on })
	return nil
}

func (p *puppet) Changes() <-chan struct{}             { return p.changes }
func (p *puppet) Alerts() <-chan status.Alert          { return p.alerts }
func (p *puppet) SetYoloFromChat(on bool) error        { return say("yolo from chat", on) }
func (p *puppet) StopChat(chat string) error           { return say("stop", chat) }
func (p *puppet) Plain(text string) string             { return text }
func (p *puppet) OpenPage(request string) error        { return say("page", request) }
func (p *puppet) SetAutostart(on bool) error           { return say("autostart", on) }
func (p *puppet) OpenLogs() error                      { return errors.New("No program opens folders.") }
func (p *puppet) OpenChanges(chat string) error        { return say("changes", chat) }
func (p *puppet) OpenFolder(path string) error         { return say("folder", path) }
func (p *puppet) ContinueInTerminal(chat string) error { return say("terminal", chat) }
func (p *puppet) Quit()                                { p.quit() }
