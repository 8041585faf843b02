package openclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// abortTimeout bounds the last calls of a session that is closing.
const abortTimeout = 10 * time.Second

// steeringPrefix marks the ids of messages that join a run.
const steeringPrefix = "steer-"

type session struct {
	*client
	opts     agent.Options
	host     agent.Host
	timeout  int // of a turn, in milliseconds; 0 leaves it to OpenClaw
	turns    inflight.Turns
	requests inflight.Requests
	output   output
	closing  sync.Once

	configuring sync.Mutex
	applied     *agent.Settings // nil when the gateway's are not known

	mu   sync.Mutex
	key  string // the conversation; empty until it is known
	mode string // OpenClaw's name for the one in force; empty if that is not known
}

func (a *openclaw) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s := &session{opts: opts, host: host, timeout: a.cfg.Gateway.TurnTimeoutMs}
	s.output = output{opts: opts, host: host, turns: &s.turns, runs: map[string]*run{}}
	c, err := a.connect(ctx, host, s.handle)
	if err != nil {
		return nil, err
	}
	s.client = c
	go func() {
		<-c.Done()
		s.requests.Close()
	}()
	if err := s.open(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return s, nil
}

func permissionMode(mode approval.Mode) string {
	if mode == approval.Yolo {
		return "full"
	}
	return "guarded"
}

func (s *session) conversation() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.key
}

// handle takes the gateway's events. An admin connection gets those of every conversation.
func (s *session) handle(name string, payload gjson.Result) {
	key := s.conversation()
	switch {
	case key == "":
	case name == "tick":
		s.output.tick()
	case strings.HasSuffix(name, ".requested"):
		s.requested(name, payload)
	case strings.HasSuffix(name, ".resolved") && payload.Get("id").Str != "":
		s.requests.Withdraw(payload.Get("id").Str)
	case (name == "chat" || name == "agent") && payload.Get("sessionKey").Str == key:
		s.output.handle(name, payload)
	}
}

func (s *session) open(ctx context.Context) error {
	key := s.opts.Conversation
	if key == "" {
		agents, err := s.call(ctx, "agents.list", object{})
		if err != nil {
			return err
		}
		id := strings.ToLower(cmp.Or(s.opts.Profile, agents.Get("defaultId").Str))
		if !slices.Contains(wire.Strings(agents.Get("agents.#.id")), id) {
			return fmt.Errorf("OpenClaw has no agent called %s. Choose one with /agent.", id)
		}
		key = "agent:" + id + ":linco:direct:" + uuid.NewString()
	} else if found, err := s.call(ctx, "sessions.describe", object{"key": key}); err != nil {
		return err
	} else if !found.Get("session").IsObject() {
		return fmt.Errorf("OpenClaw: %w.", agent.ErrConversationGone)
	} else if err := s.abort(ctx, key); err != nil {
		return err // a turn that was cut short runs on, or restarts, and its chat has been told that it ended
	}
	created, err := s.call(ctx, "sessions.create", object{"key": key, "cwd": s.opts.Dir, "permissionMode": permissionMode(s.opts.Mode)})
	if err != nil {
		return err
	}
	key = created.Get("key").Str
	s.mu.Lock()
	s.key = key
	s.mu.Unlock()
	if _, err := s.call(ctx, "sessions.messages.subscribe", object{"key": key}); err != nil {
		return err
	}
	s.host.Emit(event.Conversation{ID: key})
	return s.Configure(ctx, s.opts.Settings)
}

func (s *session) Configure(ctx context.Context, settings agent.Settings) error {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	if settings.Mode != approval.Yolo {
		settings.Mode = approval.Manual // the same to OpenClaw
	}
	if s.applied != nil && *s.applied == settings {
		return nil
	}
	s.applied = nil
	// The mode goes first and alone, so that a bad model name cannot hold it up.
	if err := s.setMode(ctx, permissionMode(settings.Mode)); err != nil {
		return err
	}
	if settings.Model != "" { // OpenClaw takes any name, and fails later
		known, err := s.call(ctx, "models.list", object{"sessionKey": s.key})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(models(known).Models, func(m agent.Choice) bool { return strings.HasSuffix("/"+m.ID, "/"+settings.Model) }) {
			return fmt.Errorf("OpenClaw has no model called %s. Choose one with /model.", settings.Model)
		}
	}
	_, err := s.call(ctx, "sessions.patch", object{"key": s.key, "model": wire.OrNull(settings.Model), "thinkingLevel": wire.OrNull(settings.Effort)})
	if err == nil {
		s.applied = &settings
	}
	return err
}

// setMode sends only a change. OpenClaw refuses any during a run, which may linger after its last event.
func (s *session) setMode(ctx context.Context, mode string) error {
	s.mu.Lock()
	old := s.mode
	s.mu.Unlock()
	if mode == old {
		return nil
	}
	_, err := s.call(ctx, "sessions.patch", object{"key": s.key, "permissionMode": mode})
	if _, refused := errors.AsType[refusal](err); refused && old != "" {
		return agent.ErrRestart
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mode = mode; err != nil {
		s.mode = ""
	}
	return err
}

// message writes the call that sends a prompt. The queue mode says what becomes of it if a run is under way.
func (s *session) message(id string, p agent.Prompt, queueMode string) (object, error) {
	s.mu.Lock()
	send := object{
		"sessionKey": s.key, "message": p.Text, "idempotencyKey": id, "deliver": false,
		"suppressCommandInterpretation": true, "expectedPermissionMode": s.mode, "queueMode": queueMode,
	}
	s.mu.Unlock()
	if s.opts.Instructions != "" { // this reaches the model with the message, and stays out of the transcript
		send["systemProvenanceReceipt"] = s.opts.Instructions
	}
	if s.timeout > 0 {
		send["timeoutMs"] = s.timeout
	}
	return send, s.attach(send, p.Images)
}

// Steer cannot tell when the run has ended at that very moment. The answer then comes unprompted.
func (s *session) Steer(ctx context.Context, p agent.Prompt) error {
	send, err := s.message(steeringPrefix+uuid.NewString(), p, "steer")
	if err != nil {
		return err
	}
	return s.turns.Steer(func(string) (bool, error) {
		_, err := s.call(ctx, "chat.send", send)
		return false, err
	})
}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	id := uuid.NewString()
	send, err := s.message(id, p, "followup") // behind any run that OpenClaw began by itself
	if err == nil && p.Command != "" {
		err = s.useCommand(ctx, send, p)
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	defer s.turns.Begin()()
	firm := context.WithoutCancel(ctx)
	if _, err := s.call(firm, "chat.send", send); err != nil {
		s.configuring.Lock()
		s.mu.Lock()
		s.applied, s.mode = nil, "" // someone may have changed the mode in OpenClaw; the next turn sets it again
		s.mu.Unlock()
		s.configuring.Unlock()
		return err
	}
	err = s.turns.Wait(ctx, s, id, func() {
		if s.abort(firm, s.key) == nil { // otherwise the chat closes us
			s.turns.End(id, nil) // a message that was still queued has no run to end
		}
	})
	s.output.checks.Wait(ctx)
	// No event has the input tokens, but the session notes its last run's.
	if found, _ := s.call(ctx, "sessions.describe", object{"key": s.key}); err == nil && found.Get("session.lastRunId").Str == id {
		s.host.Emit(event.Usage{Input: found.Get("session.inputTokens").Int(), Output: found.Get("session.outputTokens").Int()})
	}
	return err
}

// attach adds the images. A frame that is too large would only make the gateway hang up.
func (s *session) attach(send object, images []agent.Image) error {
	var attachments []object
	size, limit := int64(0), s.hello.Get("policy.maxPayload").Int()
	for _, image := range images {
		data, err := wire.Base64(image)
		if err != nil {
			return err
		}
		if size += int64(len(data)); limit > 0 && size > limit*9/10 {
			return fmt.Errorf("OpenClaw takes about %d MiB of images in one message. Send fewer or smaller ones.", limit*2/3>>20)
		}
		attachments = append(attachments, object{"type": "image", "mimeType": image.MIME, "fileName": filepath.Base(image.Path), "content": data})
		send["attachments"] = attachments
	}
	return nil
}

// abort ends the conversation's run, and then its tasks: sub-agents and commands in the background, which outlive a run.
func (s *session) abort(ctx context.Context, key string) error {
	_, err := s.call(ctx, "sessions.abort", object{"key": key, "clearQueued": true})
	s.requests.Withdraw("")
	for _, task := range s.tasks(ctx, key) {
		_, _ = s.call(ctx, "tasks.cancel", object{"taskId": task.Get("id").Str}) // it may have just ended
	}
	return err
}

func (s *session) tasks(ctx context.Context, key string) []gjson.Result {
	list, _ := s.call(ctx, "tasks.list", object{"sessionKey": key, "status": []string{"queued", "running"}})
	return list.Get("tasks").Array()
}

func (s *session) Background(ctx context.Context) (work []string) {
	for _, task := range s.tasks(ctx, s.conversation()) {
		work = append(work, cmp.Or(task.Get("title").Str, "a task"))
	}
	return work
}

func (s *session) Usage(ctx context.Context) (agent.Usage, error) {
	found, err := s.call(ctx, "sessions.describe", object{"key": s.conversation()})
	return agent.Usage{ContextTokens: found.Get("session.totalTokens").Int(), ContextWindow: found.Get("session.contextTokens").Int()}, err
}

func (s *session) Compact(ctx context.Context) error {
	s.host.Emit(event.Compaction{Phase: event.CompactionStarted, Manual: true})
	reply, err := s.call(ctx, "sessions.compact", object{"key": s.key})
	if err == nil && !reply.Get("compacted").Bool() {
		err = fmt.Errorf("OpenClaw did not compact the conversation: %s.", wording.Reason(reply.Get("reason").Str))
	}
	s.host.Emit(wording.Compacted(err))
	return err
}

// Close stops the conversation's work first, because the gateway would carry on without us.
func (s *session) Close() {
	s.closing.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
		defer cancel()
		_ = s.abort(ctx, s.key)
		// OpenClaw may wake the conversation by itself, and the chat may leave yolo meanwhile.
		_, _ = s.call(ctx, "sessions.patch", object{"key": s.key, "permissionMode": permissionMode(approval.Manual)})
		s.client.Close()
	})
}
