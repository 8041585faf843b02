//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
)

// otherAgent is an agent besides Claude Code, with what differs about it.
type otherAgent struct {
	name, label, model string
	slow               bool
	install            func(u *user) ([]string, error)
	logOut             func(u *user) // nil where only the model's refusal can tell
	more               func(u *user)
	noCompaction       bool
	noImages           bool
}

func otherAgents() []otherAgent {
	return []otherAgent{
		{name: "codex", label: "Codex", model: "gpt-6.2-sol", more: browseConversations,
			install: func(u *user) ([]string, error) {
				return pinned.CodexEnv(pinned.Must(u.t, pinned.Codex), u.UserHome, u.model.URL)
			},
			logOut: func(u *user) {
				data, _ := os.ReadFile(filepath.Join(u.UserHome, ".codex", "config.toml"))
				u.Write(".codex/config.toml", strings.Replace(string(data), `env_key = "SCRIPTED_KEY"`, "requires_openai_auth = true", 1))
			}},
		{name: "pi", label: "Pi", model: "mock/m2",
			install: func(u *user) ([]string, error) {
				return pinned.PiEnv(pinned.Must(u.t, pinned.Pi), pinned.Node(u.t), u.UserHome, u.model.URL)
			},
			logOut: func(u *user) { u.Write(".pi/agent/models.json", `{"providers":{}}`) }},
		{name: "opencode", label: "OpenCode", model: "mock/m2", slow: true,
			install: func(u *user) ([]string, error) {
				return pinned.OpenCodeEnv(pinned.Must(u.t, pinned.OpenCode), u.UserHome, u.model.URL)
			}},
		{name: "gemini", label: "Gemini CLI", model: "gemini-3.5-flash-lite", slow: true, noCompaction: true,
			install: func(u *user) ([]string, error) {
				return pinned.GeminiEnv(pinned.Must(u.t, pinned.Gemini), pinned.Node(u.t), u.UserHome, u.model.URL)
			},
			logOut: func(u *user) {
				u.Env = append(u.Env, "GEMINI_API_KEY=", "METADATA_SERVER_DETECTION=none") // or it looks for a cloud's credentials
			}},
		{name: "openclaw", label: "OpenClaw", model: "mock/m2", slow: true,
			more: func(u *user) {
				callLanguageTool(u)
				chooseProfile("agent", "main")(u)
			},
			install: func(u *user) ([]string, error) {
				return pinned.OpenClawEnv(pinned.Must(u.t, pinned.OpenClaw), pinned.Node(u.t), u.UserHome, u.model.URL, conformance.FreePort(u.t))
			}},
		{name: "hermes", label: "Hermes", model: "mock/lab/m2", slow: true, noCompaction: true, noImages: true, more: chooseProfile("profile", "work"), install: fakeHermes},
	}
}

// fakeHermes installs the adapter's test program, which stands in for Hermes.
func fakeHermes(u *user) ([]string, error) {
	bin := filepath.Join(u.UserHome, "bin")
	build := exec.Command("go", "test", "-race", "-c", "-o", filepath.Join(bin, "hermes"), "./bridge/agent/hermes")
	build.Dir = need.Root()
	for _, dir := range []string{".hermes", ".hermes/profiles/work"} {
		u.Write(dir+"/.env", fmt.Sprint("API_SERVER_PORT=", conformance.FreePort(u.t)))
	}
	return append(pinned.Env(u.UserHome, bin), "FAKE_MODEL="+u.model.URL), build.Run()
}

func userOf(t *testing.T, name string, install func(*user) ([]string, error)) *user {
	server, scripted := platform.New(t), model.Start(t) // first, so that they outlive the app
	u := &user{App: harness.New(t), t: t, server: server, model: scripted}
	u.project = filepath.Dir(u.Write("shop/README.md", "A shop.\n"))
	env, err := install(u)
	need.Must(t, err)
	u.Env = append(u.Env, env...)
	u.Run("init", "--token", platform.Token, "--agent", name, "--channel", "linco-demo", "--account", name+"_1", "--ws-url", server.URL, "--allow-insecure-ws")
	u.Run("trust", u.project)
	return u
}

// types sends a message to a chat, and returns the answer, which must hold the given text.
func (u *user) types(chat, message, want string) string {
	u.t.Helper()
	turn := u.server.Say(chat, message)
	u.expect(turn, "completed", want)
	return turn.End().Str("text")
}

// allows lets the agent run a command in the chat named "chat", as a person on a phone does.
func (u *user) allows(command string) (turn *platform.Turn, marker string) {
	u.t.Helper()
	marker = u.model.Script(model.Shell(command), model.Say("All done."))
	turn = u.server.Say("chat", marker)
	r := u.Requests(approval.Permission, 1)[0]
	turn.WaitProgress("/allow " + r.ID)
	u.types("chat", "/allow "+r.ID, r.ID)
	return turn, marker
}

func (u *user) lastRequest(marker string) model.Request {
	u.t.Helper()
	requests := u.model.Requests(marker)
	if len(requests) == 0 {
		u.t.Fatal("the message never reached the model")
	}
	return requests[len(requests)-1]
}

// wantOnePlainMessage checks what doctor and a new chat say of an agent that cannot be used.
func (u *user) wantOnePlainMessage(chat, cause, next string) {
	u.t.Helper()
	doctor, code := u.Try("doctor")
	end := u.server.Say(chat, "hello").End()
	for _, text := range []string{doctor, end.Str("text")} {
		if strings.Count(text, cause) != 1 || !strings.Contains(text, next) || code == 0 || end.Str("reason") != "error" {
			u.t.Errorf("want a failure with %q and %q; doctor exited with %d, the turn ended as %s, and one said:\n%s", cause, next, code, end.Str("reason"), text)
		}
	}
}

func TestEveryAgentServesAChat(t *testing.T) {
	for _, a := range otherAgents() {
		t.Run(a.name, func(t *testing.T) {
			if a.slow {
				need.Slow(t)
			}
			t.Parallel()
			u := userOf(t, a.name, a.install)
			if out := u.Run("doctor"); !strings.Contains(out, a.label+" ") {
				t.Errorf("doctor does not name the agent:\n%s", out)
			}
			u.start("--headless")
			touch := func(name string) string { return "touch " + filepath.Join(u.project, name) }

			u.types("chat", "/model", a.model)
			var picture bytes.Buffer
			need.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
			marker := u.model.Script(model.Say("A numbat."))
			u.expect(u.server.Say("chat", marker, platform.File{Name: "grey.png", MIME: "image/png", Data: picture.Bytes()}), "completed", "A numbat.")
			if want := map[bool]string{false: "iVBORw0KGgo", true: "grey.png"}[a.noImages]; !strings.Contains(u.lastRequest(marker).Body, want) {
				t.Error("the image did not reach the model")
			}

			u.types("chat", "/model "+a.model, a.model)
			u.types("chat", "/settings", a.model)
			turn, marker := u.allows(touch("allowed"))
			u.expect(turn, "completed", "All done.")
			if sent := u.lastRequest(marker); !u.has("allowed") || !strings.HasSuffix(a.model, sent.Model) {
				t.Errorf("the command ran: %t, and the model was %s", u.has("allowed"), sent.Model)
			}

			u.types("chat", "/approve auto", "auto")
			u.types("chat", u.model.Script(model.Shell(touch("unasked")), model.Say("Made.")), "Made.")
			u.types("chat", "/approve manual", "manual")
			turn = u.server.Say("chat", u.model.Script(model.Shell(touch("denied"))))
			u.types("chat", "/deny "+u.Requests(approval.Permission, 1)[0].ID, "")
			if u.expect(turn, "completed", ""); !u.has("unasked") || u.has("denied") {
				t.Errorf("ran in auto: %t, and when denied: %t", u.has("unasked"), u.has("denied"))
			}

			sleeper := conformance.NewSleeper(t, u.project)
			turn, _ = u.allows(sleeper.Command())
			need.Until(t, "the command runs", sleeper.Running)
			u.types("chat", "/stop", "")
			u.expect(turn, "cancelled", "")
			need.Until(t, "the command has ended", func() bool { return !sleeper.Running() })

			u.Stop()
			if left := conformance.Processes(u.UserHome); len(left) > 0 {
				t.Errorf("processes are left: %q", left)
			}
			u.Start("--headless")
			turn, marker = u.allows(touch("resumed"))
			u.expect(turn, "completed", "All done.")
			if sent := u.lastRequest(marker); !strings.Contains(sent.Body, "A numbat.") || !strings.HasSuffix(a.model, sent.Model) {
				t.Errorf("after a restart the conversation or the model is another: %s", sent.Model)
			}

			u.expect(u.server.Say("chat", "/compact"), map[bool]string{false: "completed", true: "error"}[a.noCompaction], "ompact")
			if a.more != nil {
				a.more(u)
			}
			if a.logOut == nil {
				refused := u.server.Say("chat", u.model.Script(model.Fail(http.StatusUnauthorized)))
				u.expect(refused, "error", model.FailureText)
				if a.name != "opencode" { // which passes on the provider's words, but not its status
					u.expect(refused, "error", "To log in")
				}
				return
			}
			u.Stop()
			a.logOut(u)
			u.Start("--headless")
			u.wantOnePlainMessage("new", "not logged in", "To log in")
		})
	}
}

func browseConversations(u *user) {
	u.types("second", "/project", u.project)
	u.types("second", "/project --select "+u.project, u.project)
	u.types("second", "/chats", "")
	_, conversation, _ := strings.Cut(u.types("chat", "/pc", "codex resume "), "codex resume ")
	conversation = conversation[:len(uuid.Nil.String())]
	u.types("second", "/sessions", conversation)
	u.types("second", "/bind "+conversation, "")
	u.types("second", "/history", "A numbat.")
	u.types("second", u.model.Script(model.Say("Bound.")), "Bound.")
	u.types("chat", "/history 1", "Bound.")
}

// callLanguageTool adds the tools to OpenClaw as docs/agents.md says, while its gateway runs.
func callLanguageTool(u *user) {
	entry := fmt.Sprintf(`{"command":%q,"args":["mcp","--project",%q]}`, harness.Binary(u.t), u.project)
	set := exec.Command(pinned.Must(u.t, pinned.OpenClaw), "mcp", "set", "linco", entry)
	set.Env, set.Dir = u.Env, u.UserHome
	if out, err := set.CombinedOutput(); err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
	need.Until(u.t, "the tool answers", func() bool {
		marker := u.model.Script(model.Tool("tool_call", map[string]any{"id": "linco__lsp_status", "args": map[string]any{}}), model.Say("Asked."))
		turn := u.server.Say("chat", marker)
		if strings.Contains(turn.End().Str("error"), "generation was superseded") {
			return false // OpenClaw itself fails a turn that begins while it loads the new settings
		}
		u.expect(turn, "completed", "Asked.")
		return slices.ContainsFunc(u.lastRequest(marker).Messages, func(m model.Message) bool {
			return m.Role == "tool" && strings.Contains(m.Text, "gopls")
		})
	})
}

func chooseProfile(word, id string) func(*user) {
	return func(u *user) {
		u.types("second", "/"+word, id)
		dials := len(u.server.Dials())
		u.types("second", "/"+word+" --bind "+id, id)
		u.Run("reload")
		u.types("third", "/"+word, "--bind "+id+"` (current)")
		if n := len(u.server.Dials()); n != dials {
			u.t.Errorf("choosing a %s reconnected the account", word)
		}
		u.types("second", u.model.Script(model.Say("Chosen.")), "Chosen.")
	}
}

func TestAMissingOrOldAgentIsExplained(t *testing.T) {
	for _, a := range otherAgents() {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			program, variable := filepath.Join(t.TempDir(), "program"), "LINCO_"+strings.ToUpper(a.name)
			u := userOf(t, a.name, func(*user) ([]string, error) {
				env := []string{variable + "_BIN=" + program, fmt.Sprintf("%s_GATEWAY_URL=http://127.0.0.1:%d", variable, conformance.FreePort(t))}
				return env, os.WriteFile(program, []byte("#!/bin/sh\n[ \"$1\" = --version ] && echo 0.0.1\n"), 0o700)
			})
			u.Start("--headless")
			if a.name != "hermes" { // which is judged by its gateway's API
				u.wantOnePlainMessage("chat", "too old", "npm install")
			}
			need.Must(t, os.Remove(program))
			u.wantOnePlainMessage("chat", a.label+" is not installed", "Install it")
		})
	}
}
