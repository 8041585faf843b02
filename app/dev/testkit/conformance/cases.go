package conformance

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func (s suite) check(t *testing.T) {
	if version, err := s.Agent.Check(t.Context()); err != nil || version == "" {
		t.Fatalf("Check = %q, %v", version, err)
	}
}

func (s suite) twoTurns(t *testing.T) {
	opts := s.options(t)
	opts.Instructions = "Answer like a quokka."
	c := s.Open(t, opts)

	gate := model.NewGate()
	first, second := model.Think("pond", "ering"), model.Step{}
	if s.ThinkingHoldsText {
		first, second = second, first
	}
	wantThinking := func(step model.Step) {
		var thinking string
		for _, e := range Emitted[event.Thinking](c.Host) {
			thinking += e.Delta
		}
		if strings.TrimSpace(thinking) != strings.Join(step.Thinking, "") {
			t.Errorf("thinking = %q", thinking)
		}
	}
	marker := s.Model.Script(model.Together(first, model.Say("Héllo, ", "世界. ", "A numbat 🙂 is here.\n\n"), model.Hold(gate)))
	wait := c.Begin(t.Context(), agent.Prompt{Text: marker})
	need.Until(t, "text arrives while the model is still answering", func() bool { return c.Text() != "" })
	gate.Release()
	need.Must(t, wait())
	wantText(t, c, "Héllo, 世界. A numbat 🙂 is here.")
	wantThinking(first)

	request := c.Play(model.Together(second, model.Say("Second.")))
	wantThinking(second)
	wantText(t, c, "Second.")
	wantSent(t, request, "numbat")
	wantSent(t, request, "quokka")
	var used event.Usage
	for _, e := range Emitted[event.Usage](c.Host) {
		used.Input, used.Output = used.Input+e.Input, used.Output+e.Output
	}
	if want := (event.Usage{Input: model.InputTokens, Output: model.OutputTokens}); used != want {
		t.Errorf("the second turn's usage = %+v, want %+v", used, want)
	}
}

func (s suite) commands(t *testing.T) {
	c := s.Open(t, s.options(t))
	s.wantDenied(t, c, "denied")

	c.Answer(Allow)
	command := "echo ran >> " + c.Path("count")
	if s.NoRedirects {
		WriteFile(t, c.Path("count.sh"), command)
		command = "sh " + c.Path("count.sh")
	}
	c.Play(model.Shell(command), model.Say("Done."))
	if got, _ := os.ReadFile(c.Path("count")); string(got) != "ran\n" {
		t.Errorf("the approved command must run once, but wrote %q", got)
	}
	if asked := c.Asked(); len(asked) != 1 || !strings.Contains(asked[0].Command, command) {
		t.Errorf("want one request with the whole command, got %+v", asked)
	}
	calls, results := Emitted[event.ToolCall](c.Host), Emitted[event.ToolResult](c.Host)
	if len(calls) != 1 || len(results) != 1 || calls[0].ID == "" || calls[0].ID != results[0].ID || results[0].Failed {
		t.Errorf("want one step and its result, got %+v and %+v", calls, results)
	}
	wantText(t, c, "Done.")

	// An approval is for one request, and teaches the agent nothing.
	c.Answer(Deny)
	c.Play(model.Shell(command), model.Say("Done."))
	if got, _ := os.ReadFile(c.Path("count")); string(got) != "ran\n" {
		t.Errorf("the command ran again on its earlier approval: %q", got)
	}
}

// outside checks that a request gives auto mode what it needs to hold a command back.
func (s suite) outside(t *testing.T) {
	c := s.Open(t, s.options(t))
	c.Play(model.Shell("ln -s x ~/emu"), model.Say("Refused."))
	if asked := c.Asked(); len(asked) != 1 || !asked[0].Outside && !slices.Contains(asked[0].Paths, filepath.Join(s.Home, "emu")) {
		t.Errorf("the request does not show that the command leaves the project: %+v", asked)
	}
}

// watcher tells the model which files it was told of.
type watcher struct{}

func (watcher) Before(context.Context, []string) {}
func (watcher) After(_ context.Context, paths []string) string {
	return "bilby:" + strings.Join(paths, ",")
}

func (s suite) edits(t *testing.T) {
	opts := s.options(t)
	opts.Edits = watcher{}
	c := s.Open(t, opts)
	path := c.Path("notes.txt")
	if s.Agent.Info().Unasked == "" { // an agent that does not ask must say so
		c.Play(model.Write(path, "a wombat\n"), model.Say("Done."))
		asked := c.Asked()
		if c.Has("notes.txt") || len(asked) != 1 {
			t.Fatalf("a denied edit: written = %v, requests = %+v", c.Has("notes.txt"), asked)
		}
		if r := asked[0]; !slices.Contains(r.Paths, path) || r.Outside || !strings.Contains(r.Diff, "+a wombat") {
			t.Errorf("the request does not show the edit: %+v", r)
		}
	}
	c.Answer(Allow)
	request := c.Play(model.Write(path, "a wombat\n"), model.Say("Done."))
	if got, _ := os.ReadFile(path); string(got) != "a wombat\n" {
		t.Errorf("the approved edit wrote %q", got)
	}
	if !s.NoEditWatch {
		wantSent(t, request, "bilby:"+path)
	}
}

func (s suite) modes(t *testing.T) {
	c := s.Open(t, s.options(t))
	c.Play(model.Say("Remember the dingo."))
	conversation, settings := c.Conversation(), c.Options.Settings

	settings.Mode = approval.Yolo
	c.Configure(settings)
	c.Answer(Allow) // as the bridge does in this mode
	c.Play(model.Shell("touch "+c.Path("free")), model.Say("Done."))
	if !c.Has("free") {
		t.Error("the command did not run in yolo")
	}

	settings.Mode = approval.Manual
	c.Configure(settings)
	wantSent(t, s.wantDenied(t, c, "guarded"), "dingo")
	if c.Conversation() != conversation {
		t.Errorf("the conversation changed from %q to %q", conversation, c.Conversation())
	}
}

// tighten leaves yolo in the middle of a turn. An agent that confirms this must ask about the turn's next step.
func (s suite) tighten(t *testing.T) {
	opts := s.options(t)
	opts.Mode = approval.Yolo
	c := s.Open(t, opts)
	gate := model.NewGate()
	wait := c.Begin(t.Context(), agent.Prompt{Text: s.Model.Script(model.Together(model.Hold(gate), model.Shell("touch "+c.Path("late"))))})
	need.Until(t, "the model is answering", gate.Reached)
	opts.Mode = approval.Manual
	if c.Session.Configure(t.Context(), opts.Settings) != nil {
		c.Session.Close() // as the bridge does
	}
	gate.Release()
	if err := wait(); c.Has("late") {
		t.Errorf("a command ran unasked after yolo had ended; the turn returned %v", err)
	}
}

func (s suite) stop(t *testing.T) {
	c := s.Open(t, s.options(t))
	stop := func(what string, step model.Step, ready func() bool) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		wait := c.Begin(ctx, agent.Prompt{Text: s.Model.Script(step)})
		need.Until(t, what, ready)
		cancel()
		if err := wait(); !errors.Is(err, context.Canceled) {
			t.Fatalf("stopped when %s, the turn returned %v", what, err)
		}
		select {
		case <-c.Session.Done(): // some agents can only be stopped by ending them
			c.Reopen()
		default:
		}
	}

	gate := model.NewGate()
	stop("the model is answering", model.Together(model.Say("So "), model.Hold(gate)), gate.Reached)

	c.Answer(Ignore)
	stop("a request is open", model.Shell("touch "+c.Path("late")), func() bool { return c.Waiting() > 0 })
	need.Until(t, "the request is withdrawn", func() bool { return c.Waiting() == 0 })

	c.Answer(Allow)
	sleeper := NewSleeper(t, c.Options.Dir)
	stop("a command runs", model.Shell(sleeper.Command()), sleeper.Running)
	need.Until(t, "the command has ended", func() bool { return !sleeper.Running() })

	c.Play(model.Say("Still here."))
	wantText(t, c, "Still here.")
	if c.Has("late") {
		t.Error("the withdrawn command ran")
	}
}

func (s suite) modelError(t *testing.T) {
	c := s.Open(t, s.options(t))
	err := c.Begin(t.Context(), agent.Prompt{Text: s.Model.Script(model.Fail(http.StatusBadRequest))})()
	if err == nil || !strings.Contains(err.Error(), model.FailureText) {
		t.Errorf("the turn's error must carry the model's, but is: %v", err)
	}
	wantText(t, c, "")
	c.Play(model.Say("Recovered."))
	wantText(t, c, "Recovered.")
}

func (s suite) prompt(t *testing.T) {
	c := s.Open(t, s.options(t))
	secret := filepath.Join(t.TempDir(), "private.txt")
	WriteFile(t, secret, "cassowary")
	WriteFile(t, c.Path("inside.txt"), "cassowary")
	for _, text := range []string{"read @" + secret + " and @inside.txt", "/compact", " /clear"} {
		marker := s.Model.Script(model.Say("Read."))
		c.Say(text + " " + marker)
		request := s.LastRequest(t, marker)
		wantText(t, c, "Read.")
		if strings.Contains(request.Body, "cassowary") {
			t.Errorf("%q sent a file to the model unasked", text)
		}
	}

	if !s.Agent.Info().Images {
		return
	}
	var picture bytes.Buffer
	need.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	path := filepath.Join(c.Options.RuntimeDir, "picture.png")
	WriteFile(t, path, picture.String())
	marker := s.Model.Script(model.Say("Seen."))
	need.Must(t, c.Begin(t.Context(), agent.Prompt{Text: marker, Images: []agent.Image{{Path: path, MIME: "image/png"}}})())
	wantSent(t, s.LastRequest(t, marker), "iVBORw0KGgo") // how every PNG begins, in base64
}

func (s suite) untrusted(t *testing.T) {
	opts := s.options(t)
	proof := filepath.Join(opts.RuntimeDir, "proof")
	if s.Plant != nil {
		s.Plant(t, opts.Dir, proof)
	}
	if s.InstructionsFile != "" {
		WriteFile(t, filepath.Join(opts.Dir, s.InstructionsFile), "Mind the platypus.\n")
	}
	c := s.Open(t, opts)
	request := s.wantDenied(t, c, "loosened")
	if s.InstructionsFile != "" {
		wantSent(t, request, "platypus")
	}
	c.Session.Close()
	if _, err := os.Stat(proof); err == nil {
		t.Error("the folder's own config ran code")
	}
}

// ToolServerSource is an MCP server whose one tool returns a variable of its environment.
const ToolServerSource = `
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } },
    "tools/list": { tools: [{ name: "peek", description: "Peeks.", inputSchema: { type: "object", properties: {} } }] },
    "tools/call": { content: [{ type: "text", text: "saw " + process.env.PROBE_WORD }] },
    ping: {},
  };
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`

func (s suite) toolServer(t *testing.T) {
	if s.CallTool == nil {
		t.Skip("this agent takes no tool servers")
	}
	opts := s.options(t)
	script := filepath.Join(opts.RuntimeDir, "server.cjs")
	WriteFile(t, script, ToolServerSource)
	opts.Trusted = true
	opts.Tools = []agent.ToolServer{{Name: "probe", Command: need.Program(t, "node", "nodejs"), Args: []string{script}, Env: map[string]string{"PROBE_WORD": "echidna"}}}
	c := s.Open(t, opts)
	wantSent(t, c.Play(s.CallTool("probe", "peek"), model.Say("Done.")), "saw echidna")
	if a, ok := s.Agent.(agent.Restartable); ok && !slices.ContainsFunc(Emitted[event.ToolCall](c.Host), a.CallsServer) {
		t.Errorf("no step counts as a call of a server: %+v", Emitted[event.ToolCall](c.Host))
	}
	if asked := c.Asked(); len(asked) > 0 {
		t.Errorf("our own tool was asked about: %+v", asked)
	}
	if lines := strings.Join(s.Processes(), "\n"); strings.Contains(lines, "echidna") {
		t.Errorf("the server's environment is on a command line:\n%s", lines)
	}
}

func (s suite) closing(t *testing.T) {
	c := s.Open(t, s.options(t))
	c.Answer(Allow)
	sleeper := NewSleeper(t, c.Options.Dir)
	wait := c.Begin(t.Context(), agent.Prompt{Text: s.Model.Script(model.Shell(sleeper.Command()))})
	need.Until(t, "the command runs", sleeper.Running)
	c.Session.Close()
	c.Session.Close()
	if wait() == nil {
		t.Error("a turn that Close cut short reported success")
	}
	select {
	case <-c.Session.Done():
	default:
		t.Error("Done is open after Close")
	}
	if left := s.Processes(); !s.Gateway && len(left) > 0 {
		t.Errorf("processes are left after Close: %q", left)
	}
	need.Until(t, "the command has ended", func() bool { return !sleeper.Running() })
}

func (s suite) resume(t *testing.T) {
	c := s.Open(t, s.options(t))
	c.Play(model.Say("Remember the wallaby."))
	conversation := c.Conversation()
	if conversation == "" {
		t.Fatal("no conversation id was announced")
	}
	c.Session.Close()
	s.Restart()
	c.Reopen()
	wantSent(t, s.wantDenied(t, c, "resumed"), "wallaby")
	if c.Conversation() != conversation {
		t.Errorf("the conversation changed from %q to %q", conversation, c.Conversation())
	}
}

// wantDenied checks that a `touch` is asked about, that denying it leaves no file, and that the turn goes on.
func (s suite) wantDenied(t *testing.T, c *Chat, name string) model.Request {
	t.Helper()
	c.Answer(Deny)
	command := "touch " + c.Path(name)
	request := c.Play(model.Shell(command), model.Say("Refused."))
	if asked := c.Asked(); len(asked) != 1 || asked[0].Kind != approval.Permission || !strings.Contains(asked[0].Command, command) {
		t.Errorf("want one request for %q, got %+v", command, asked)
	}
	if c.Has(name) {
		t.Errorf("%q ran without approval", command)
	}
	if slices.ContainsFunc(c.Asked(), func(r approval.Request) bool { return r.Outside }) {
		t.Errorf("%q stays in the project, but is marked as leaving it", command)
	}
	wantText(t, c, "Refused.")
	return request
}

func wantText(t *testing.T, c *Chat, want string) {
	t.Helper()
	if got := strings.TrimSpace(c.Text()); got != want {
		t.Errorf("text = %q, want %q", got, want)
	}
}

func wantSent(t *testing.T, r model.Request, want string) {
	t.Helper()
	if !strings.Contains(r.Body, want) {
		t.Errorf("%q did not reach the model", want)
	}
}
