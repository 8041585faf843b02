package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/event"
)

type object = map[string]any

// session is one Claude Code process, and joins the parts that deal with it.
type session struct {
	process
	agent *claude
	opts  agent.Options
	pid   int

	folder      folder
	output      output
	approver    approver
	confinement confinement
	settings    settings
	commands    commandList
}

var _ interface {
	agent.Compactor
	agent.Steerer
	agent.Commander
	agent.Meter
} = (*session)(nil)

func newSession(c *claude, opts agent.Options, host agent.Host) *session {
	s := &session{agent: c, opts: opts}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	notes, bypass := &callNotes{dirs: map[string]string{}}, c.nativeBypass(opts.Mode)
	s.folder = folder{first: workspace.PlaceOf(c.cfg, c.sys, opts), home: c.sys.Home, host: host, confinement: &s.confinement}
	s.confinement = confinement{process: &s.process, host: host, grants: opts.Grants}
	s.settings = settings{process: &s.process, launchedBypass: bypass, model: opts.Model, effort: opts.Effort}
	s.settings.bypassing.Store(bypass)
	s.output = output{host: host, folder: &s.folder, notes: notes, conversation: opts.Conversation, resuming: opts.Conversation != "", idleSince: time.Now()}
	s.approver = approver{
		process: &s.process, host: host, tools: opts.Tools, edits: opts.Edits, folder: &s.folder, notes: notes,
		confinement: &s.confinement, bypassing: &s.settings.bypassing, jobs: &s.output.jobs,
	}
	return s
}

// line hands one line of output to the part that it concerns. Each reads only the fields that it needs.
func (s *session) line(line []byte) {
	if !json.Valid(line) {
		return
	}
	m := gjson.ParseBytes(line)
	switch kind := m.Get("type").Str; {
	case kind == "control_request":
		s.approver.serve(m.Get("request_id").Str, m.Get("request"))
	case kind == "control_cancel_request" && m.Get("request_id").Str != "":
		s.approver.open.Withdraw(m.Get("request_id").Str)
	case kind == "control_response":
		s.calls.Reply(m.Get("response.request_id").Str, m.Get("response"))
	case kind == "system" && m.Get("subtype").Str == "commands_changed":
		s.commands.set(m.Get("commands"))
	default:
		s.output.line(kind, m)
	}
}

func (s *session) skipped(start []byte) {
	s.output.host.Emit(event.Notice{Text: fmt.Sprintf("%s printed a line of over %d MiB, which is left out.", label, stdio.MaxLine>>20)})
	if m := gjson.ParseBytes(start); m.Get("type").Str == "control_request" {
		s.approver.serve(m.Get("request_id").Str, gjson.Result{}) // refused, so that it does not wait for ever
	}
}

func (s *session) Close() {
	s.process.Close()
	s.confinement.ours.Close()
}

func (s *session) Background(ctx context.Context) []string {
	return append(s.output.jobs.list(), s.Conn.Background(ctx)...)
}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	m, err := openMessage(p)
	if err != nil {
		return err
	}
	defer m.close()
	if p.Command != "" {
		if err := s.commands.use(&m, p.Command); err != nil {
			return err
		}
	}
	if p.Plan {
		end, err := s.settings.planFirst(ctx)
		if err != nil {
			return err
		}
		defer end()
	}
	return s.run(ctx, &turn{command: p.Command != ""}, m)
}

func (s *session) Compact(ctx context.Context) error {
	return s.run(ctx, &turn{compact: true}, message{text: "/compact"})
}

func (s *session) run(ctx context.Context, t *turn, m message) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t.id, t.done = uuid.NewString(), make(chan error, 1)
	m.id = t.id
	s.output.begin(t)
	defer s.output.end()
	// A stop waits for the whole message, so that there is no doubt whether there is a turn to interrupt.
	if err := s.Stream(context.WithoutCancel(ctx), m.write); err != nil {
		return err
	}
	select {
	case err := <-t.done:
		return err
	case <-s.Done():
		if len(t.done) > 0 {
			return <-t.done
		}
		return s.Err()
	case <-ctx.Done():
		s.interrupt(t)
		return ctx.Err()
	}
}

// Steer sends a message that Claude Code takes in after the running tool. If the answer ends first,
// the message gets a result of its own, for which the turn then waits.
func (s *session) Steer(ctx context.Context, p agent.Prompt) error {
	m, err := openMessage(p)
	if err != nil {
		return err
	}
	defer m.close()
	if m.id = uuid.NewString(); p.Command != "" || !s.output.join(m.id) {
		return agent.ErrNotSteered
	}
	return s.Stream(context.WithoutCancel(ctx), m.write)
}

// interrupt stops the turn and what it put in the background. If Claude Code ignores that, it waits for Close.
func (s *session) interrupt(t *turn) {
	t.stopping.Store(true)
	// An error means that what we are stopping is over already.
	_, _ = s.request(s.ctx, "interrupt", object{"cancel_queued": true})
	select {
	case <-t.done:
	case <-s.Done():
		return
	}
	for _, id := range t.tasks {
		_, _ = s.request(s.ctx, "stop_task", object{"task_id": id})
	}
}

// Configure switches what can be switched live. It asks for a restart only while that would cut no work short.
func (s *session) Configure(ctx context.Context, want agent.Settings) error {
	s.settings.mu.Lock()
	defer s.settings.mu.Unlock()
	bypass, launchedBypass := s.agent.nativeBypass(want.Mode), s.settings.launchedBypass
	if err := s.settings.switchBypass(ctx, bypass); err != nil {
		s.Close()
		return fmt.Errorf("%s did not confirm the new approval mode, so it was stopped. Send a message to go on. (%w)", label, err)
	}
	switchErr := errors.Join(s.confinement.configure(ctx, want.Mode), s.settings.switchModel(ctx, want))

	o := &s.output
	o.mu.Lock()
	busy, forking, conversation, idleSince := o.turn != nil || o.own != nil, o.forking, o.conversation, o.idleSince
	o.mu.Unlock()
	// The host answers yes meanwhile, so its own bypass is not worth a server or a long job.
	bypass = bypass && (launchedBypass || len(o.jobs.list()) == 0)
	switch {
	case busy:
		return nil
	case bypass != launchedBypass, switchErr != nil:
		return agent.ErrRestart
	case conversation == "":
	case s.pid != 0 && s.agent.openElsewhere(conversation, s.pid) != forking, s.agent.continuedSince(s.folder.here().Dir, conversation, idleSince):
		// Going on from what this process remembers would branch the transcript, or make a copy that is no longer needed.
		return agent.ErrRestart
	}
	return nil
}
