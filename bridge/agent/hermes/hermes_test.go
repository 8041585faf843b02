package hermes

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func with(t *testing.T, g agent.Gateway) conformance.Setup {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return func(_ *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		return append(pinned.Env(r.Home), "FAKE_MODEL="+r.Model.URL), func(sys agent.System) agent.Agent {
			return New(agent.Config{Name: "hermes", Bin: self, Gateway: g}, sys)
		}
	}
}

func freeAddress(t *testing.T) string { return fmt.Sprintf("127.0.0.1:%d", conformance.FreePort(t)) }

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		Setup: with(t, agent.Gateway{URL: "http://" + freeAddress(t), AutoStart: true}), Gateway: true, NoEditWatch: true, NoLineCounts: true,
	})
}

func TestProfilesAndModels(t *testing.T) {
	r := conformance.NewRig(t, with(t, agent.Gateway{URL: "http://" + freeAddress(t), AutoStart: true, PerProfile: true}))
	a, address := r.Agent.(*hermes), freeAddress(t)
	a.keeper(address).Linger = time.Millisecond
	work := filepath.Join(r.Home, ".hermes", "profiles", "work")
	config := "\ufeffmodel:\r\n  default: m1\r\nplatforms:\r\n  api_server:\r\n    extra: {port: " + strings.TrimPrefix(address, "127.0.0.1:") + "}\r\n"
	conformance.WriteFile(t, filepath.Join(work, "config.yaml"), config)
	conformance.WriteFile(t, filepath.Join(r.Home, ".hermes", "active_profile"), "Work\r\n")
	want := event.Profile{ID: "work", Model: "m1", Dir: work, Default: true}
	if profiles, _ := a.Profiles(t.Context()); len(profiles) != 2 || profiles[1] != want {
		t.Errorf("profiles = %+v", profiles)
	}

	opts := r.Options(t)
	edits := &conformance.Edits{}
	opts.Profile, opts.Model, opts.Effort, opts.Edits = "work", "mock/lab/m2", "low", edits
	c, second := r.Open(t, opts), r.Open(t, opts)
	if len(conformance.Emitted[event.Notice](c.Host)) != 1 || len(second.Events()) != 0 {
		t.Errorf("only the chat that waits for the gateway must be told: %+v, %+v", c.Events(), second.Events())
	}
	if list, err := a.Models(t.Context(), "work"); err != nil || len(list.Models) != 2 || list.DefaultModel != "mock/m1" {
		t.Errorf("models = %+v, %v", list, err)
	}
	if len(r.Processes()) != 1 {
		t.Errorf("two chats must share one gateway: %q", r.Processes())
	}
	second.Session.Close()
	sent := c.Play(model.Write(c.Path("a"), "x"))
	for _, want := range []string{`"model":"lab/m2"`, `"provider":"mock"`, `"reasoning_effort":"low"`, work, opts.Dir} {
		if !strings.Contains(sent.Body, want) {
			t.Errorf("%s is missing from %s", want, sent.Body)
		}
	}
	if !slices.Equal(edits.Seen(), []string{c.Path("a")}) {
		t.Errorf("watched edits = %q", edits.Seen())
	}
	conformance.WantGone(t, r, "unknown")
	opts.Profile = "../work"
	if _, err := a.Start(t.Context(), opts, c.Host); err == nil || !strings.Contains(err.Error(), "/profile") {
		t.Errorf("an unknown profile: %v", err)
	}

	c.Session.Close()
	need.Until(t, "the gateway has stopped", func() bool { return len(r.Processes()) == 0 })
	if data, _ := os.ReadFile(filepath.Join(work, "config.yaml")); string(data) != config {
		t.Error("the user's settings changed")
	}
}

func TestOneGatewayServesEveryProfile(t *testing.T) {
	for layout, gateways := range map[string]int{"shared": 1, "one for each profile": 2} {
		t.Run(layout, func(t *testing.T) {
			r := conformance.NewRig(t, with(t, agent.Gateway{URL: "http://" + freeAddress(t), AutoStart: true, PerProfile: true}))
			home := filepath.Join(r.Home, ".hermes")
			conformance.WriteFile(t, filepath.Join(home, "profiles", "work", ".env"), "API_SERVER_KEY=for-work")
			conformance.WriteFile(t, filepath.Join(home, "layout"), layout)
			opts := r.Options(t)
			usual := r.Open(t, opts)
			opts.Profile = "work"
			need.Has(t, r.Open(t, opts).Play(model.Say("Hi.")).Body, filepath.Join(home, "profiles", "work"))
			need.Has(t, usual.Play(model.Say("Hi.")).Body, fmt.Sprintf(`"home":%q`, home))
			if len(r.Processes()) != gateways {
				t.Errorf("gateways: %q", r.Processes())
			}
		})
	}
}

// theirs is a gateway that the user runs, whose runs behave as the test says.
func theirs(t *testing.T, routes map[string]http.HandlerFunc) (*conformance.Rig, *httptest.Server) {
	mux := http.NewServeMux()
	mux.Handle("/v1/capabilities", (&fake{key: "their key"}).routes())
	mux.HandleFunc("POST /v1/runs", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusAccepted, object{"run_id": "r"}) })
	for pattern, serve := range routes {
		mux.HandleFunc(pattern, serve)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	r := conformance.NewRig(t, with(t, agent.Gateway{URL: server.URL}))
	conformance.WriteFile(t, filepath.Join(r.Home, ".hermes", ".env"), "# Mine.\r\nexport API_SERVER_KEY=\"their key\"\r\n")
	return r, server
}

func TestDroppedStream(t *testing.T) {
	var choice atomic.Value
	request := object{"event": "approval.request", "command": "rm -r x", "request_id": "a"}
	r, _ := theirs(t, map[string]http.HandlerFunc{
		"/v1/runs/r/events": func(w http.ResponseWriter, _ *http.Request) {
			sendEvent(w, object{"event": "message.delta", "delta": "Half"})
			sendEvent(w, request)
		},
		"/v1/runs/r/approval": func(_ http.ResponseWriter, r *http.Request) { choice.Store(body(r).Raw) },
		"/v1/runs/r": func(w http.ResponseWriter, _ *http.Request) {
			if choice.Load() == nil {
				reply(w, http.StatusOK, object{"status": "waiting_for_approval", "approval": request})
			} else {
				reply(w, http.StatusOK, object{"status": "completed", "output": "Half and half."})
			}
		},
	})
	c := r.Open(t, r.Options(t))
	c.Answer(conformance.Allow)
	if c.Say("go"); c.Text() != "Half and half." || len(c.Asked()) != 1 || choice.Load() != `{"choice":"once","request_id":"a"}` {
		t.Errorf("text = %q, requests = %+v, answer = %v", c.Text(), c.Asked(), choice.Load())
	}
}

func TestRequestsWithoutIDsAreNeverMixedUp(t *testing.T) {
	answers := make(chan string, 3)
	var first string
	r, _ := theirs(t, map[string]http.HandlerFunc{
		"/v1/runs/r/events": func(w http.ResponseWriter, _ *http.Request) {
			sendEvent(w, object{"event": "approval.request", "command": "rm -r x"})
			sendEvent(w, object{"event": "approval.request", "command": "rm -r y"})
			first = <-answers
			sendEvent(w, object{"event": "run.interrupted"})
		},
		"/v1/runs/r/approval": func(_ http.ResponseWriter, r *http.Request) { answers <- body(r).Raw },
	})
	c := r.Open(t, r.Options(t))
	c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
		if r.Command == "rm -r x" {
			return conformance.Ignore(ctx, r)
		}
		return conformance.Allow(ctx, r)
	})
	err := c.Begin(t.Context(), agent.Prompt{Text: "go"})()
	if err == nil || first != `{"all":true,"choice":"deny"}` || len(conformance.Emitted[event.Notice](c.Host)) != 1 {
		t.Errorf("turn = %v, answer = %s, events = %+v", err, first, c.Events())
	}
}

func TestUnusableGateway(t *testing.T) {
	r, server := theirs(t, nil)
	want := func(text string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("want %q, got: %v", text, err)
		}
	}
	check := func(r *conformance.Rig) error {
		_, err := r.Agent.Check(t.Context())
		return err
	}
	c := r.Open(t, r.Options(t))
	opts := c.Options
	opts.Profile = "work"
	conformance.WriteFile(t, filepath.Join(r.Home, ".hermes", "profiles", "work", ".env"), "API_SERVER_KEY=their key")
	_, err := r.Agent.Start(t.Context(), opts, c.Host)
	want("does not serve the profile work", err)

	conformance.WriteFile(t, filepath.Join(r.Home, ".hermes", ".env"), "")
	want("apiKey", check(r))
	server.Close()
	want("was lost", c.Begin(t.Context(), agent.Prompt{Text: "go"})())
	<-c.Session.Done()
	want("does not answer", check(conformance.NewRig(t, with(t, agent.Gateway{URL: server.URL}))))

	old := httptest.NewServer(http.NotFoundHandler())
	defer old.Close()
	want("too old", check(conformance.NewRig(t, with(t, agent.Gateway{URL: old.URL}))))
}

func TestTheKeyNeverTravelsUnencrypted(t *testing.T) {
	for address, refused := range map[string]bool{"http://gateway.invalid": true, "https://gateway.invalid": false} {
		a := New(agent.Config{Gateway: agent.Gateway{URL: address, Key: "k"}}, agent.System{}).(*hermes)
		if _, _, err := a.locate(t.Context(), "", false); (err != nil) != refused {
			t.Errorf("%s: %v", address, err)
		}
	}
}
