package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// stopTimeout bounds the request to stop a run.
const stopTimeout = 10 * time.Second

type session struct {
	*client
	opts    agent.Options
	host    agent.Host
	id      string
	release func()
	life    context.Context
	end     context.CancelFunc

	mu       sync.Mutex
	settings agent.Settings
	running  string // the path of the run in progress
}

func (a *hermes) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	c, release, err := a.connect(ctx, opts.Profile, host)
	if err != nil {
		return nil, err
	}
	if opts.Conversation != "" { // a run would quietly begin an empty one under the same id
		_, err := c.call(ctx, http.MethodGet, "/api/sessions/"+url.PathEscape(opts.Conversation), nil)
		if r, ok := errors.AsType[refusal](err); ok && r.body.Get("error.code").Str == "session_not_found" {
			release()
			return nil, fmt.Errorf("Hermes: %w.", agent.ErrConversationGone)
		}
	}
	s := &session{client: c, opts: opts, host: host, id: cmp.Or(opts.Conversation, "linco-"+uuid.NewString()), release: release, settings: opts.Settings}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Configure has nothing to do for the mode: Hermes asks by its own settings, and the chat answers by its mode.
func (s *session) Configure(_ context.Context, settings agent.Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
	return nil
}

func (s *session) request(ctx context.Context, text string) object {
	s.mu.Lock()
	settings := s.settings
	s.mu.Unlock()
	// A run takes no working directory.
	body := object{"input": text, "session_id": s.id, "instructions": strings.TrimSpace(s.opts.Instructions + "\n\nThis chat's project folder is " + s.opts.Dir)}
	if settings.Model != "" {
		body["model"] = settings.Model
		// Any other name may have a slash of its own.
		if known, _ := s.models(ctx); slices.ContainsFunc(known.Models, func(m agent.Choice) bool { return m.ID == settings.Model }) {
			body["provider"], body["model"], _ = strings.Cut(settings.Model, "/")
		}
	}
	if settings.Effort != "" {
		body["model_options"] = object{"reasoning_effort": settings.Effort}
	}
	return body
}

func (s *session) Steer(ctx context.Context, p agent.Prompt) error {
	s.mu.Lock()
	path := s.running
	s.mu.Unlock()
	if path == "" {
		return agent.ErrNotSteered
	}
	_, err := s.call(ctx, http.MethodPost, path+"/steer", object{"input": p.Text})
	if status(err) != 0 { // the run has ended or waits for an approval, or this Hermes cannot steer
		return agent.ErrNotSteered
	}
	return err
}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	for text := p.Text; ; {
		r := &run{session: s}
		if err := r.start(ctx, text); err != nil || r.lateSteering == "" {
			return err
		}
		text = r.lateSteering
		r.say("\n\n")
	}
}

// start sends the text, and returns when the run has ended.
func (r *run) start(ctx context.Context, text string) error {
	s := r.session
	body := s.request(ctx, text)
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.life.Err() != nil {
		return s.failure(nil)
	}
	// Once sent, the run goes on whatever becomes of ctx or the session, so its id is needed to stop it.
	started, err := s.call(context.WithoutCancel(ctx), http.MethodPost, "/v1/runs", body)
	if err != nil {
		return s.failure(err)
	}
	r.path = "/v1/runs/" + url.PathEscape(started.Get("run_id").Str)
	s.setRunning(r.path)
	defer s.setRunning("")
	s.host.Emit(event.Conversation{ID: s.id})
	defer r.requests.Close()
	defer context.AfterFunc(ctx, func() {
		s.stop()
		r.requests.Close()
	})()

	err = r.follow()
	if !r.ended {
		s.stop()
	}
	r.checks.Wait(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.ended:
		return r.outcome
	}
	return s.failure(err)
}

// failure closes the session if the gateway is gone, so that the next message looks for it afresh.
func (s *session) failure(err error) error {
	switch {
	case s.life.Err() != nil:
		return errors.New("Hermes was stopped.")
	case status(err) != 0:
		return err
	}
	s.Close()
	return errors.New("The connection to Hermes's gateway was lost. Send a message to connect again.")
}

func (s *session) setRunning(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = path
}

func (s *session) stop() {
	s.mu.Lock()
	path := s.running
	s.mu.Unlock()
	if path != "" {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		_, _ = s.call(ctx, http.MethodPost, path+"/stop", object{}) // it fails only for a run or a gateway that has ended
	}
}

func (s *session) Done() <-chan struct{} { return s.life.Done() }

// Close stops the run first, because the gateway would carry on without us.
func (s *session) Close() {
	s.end()
	s.stop()
	s.release()
}
