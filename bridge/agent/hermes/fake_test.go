package hermes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/stdio"
)

// Hermes is a Python program that the tests cannot install. With FAKE_MODEL set, this test program stands in for it.
// The fake follows the published API, takes its steps from the scripted model, and counts every command as dangerous.
func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case os.Getenv("FAKE_MODEL") == "":
		os.Exit(m.Run())
	case slices.Equal(args, []string{"--version"}):
		fmt.Println("Hermes Agent v0.20.6")
	case slices.Equal(args, []string{"gateway", "run"}) && os.Getenv("API_SERVER_ENABLED") == "true" && os.Getenv("API_SERVER_KEY") != "":
		f := &fake{home: os.Getenv("HERMES_HOME"), key: os.Getenv("API_SERVER_KEY"), model: os.Getenv("FAKE_MODEL")}
		routes := f.routes()
		if work := filepath.Join(f.home, "profiles", "work"); readText(filepath.Join(f.home, "layout")) == "shared" {
			routes.Handle("/p/work/", http.StripPrefix("/p/work", (&fake{home: work, key: readSettings(work).key, model: f.model}).routes()))
		}
		fmt.Fprintln(os.Stderr, http.ListenAndServe(os.Getenv("API_SERVER_HOST")+":"+os.Getenv("API_SERVER_PORT"), routes))
	default:
		os.Exit(2)
	}
}

type fake struct {
	home, key, model string
	runs             sync.Map
}

type fakeRun struct {
	events   chan object
	choices  chan string
	steering chan string
	stop     context.CancelFunc
}

func (run *fakeRun) steered() string {
	select {
	case text := <-run.steering:
		return text
	default:
		return ""
	}
}

func reply(w http.ResponseWriter, status int, body object) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func body(r *http.Request) gjson.Result {
	data, _ := io.ReadAll(r.Body)
	return gjson.ParseBytes(data)
}

func sendEvent(w http.ResponseWriter, e object) {
	data, _ := json.Marshal(e)
	fmt.Fprintf(w, ": keepalive\n\ndata: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

func (f *fake) routes() *http.ServeMux {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request, *fakeRun)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+f.key {
				reply(w, http.StatusUnauthorized, object{"error": object{"message": "Invalid API key"}})
				return
			}
			found, _ := f.runs.Load(r.PathValue("run"))
			run, _ := found.(*fakeRun)
			serve(w, r, run)
		})
	}
	route("GET /v1/capabilities", func(w http.ResponseWriter, _ *http.Request, _ *fakeRun) {
		name := "hermes-agent"
		if filepath.Base(filepath.Dir(f.home)) == "profiles" {
			name = filepath.Base(f.home)
		}
		reply(w, http.StatusOK, object{"model": name, "features": object{"run_submission": true, "run_events_sse": true, "run_stop": true}})
	})
	route("GET /api/model/options", func(w http.ResponseWriter, _ *http.Request, _ *fakeRun) {
		reply(w, http.StatusOK, object{"provider": "mock", "model": "m1", "providers": []object{{"slug": "mock", "name": "Mock", "models": []string{"m1", "lab/m2"}}}})
	})
	route("GET /api/sessions/{id}", func(w http.ResponseWriter, r *http.Request, _ *fakeRun) {
		if _, err := os.Stat(filepath.Join(f.home, "sessions", r.PathValue("id"))); err != nil {
			reply(w, http.StatusNotFound, object{"error": object{"message": "Session not found", "code": "session_not_found"}})
		}
	})
	route("POST /v1/runs", func(w http.ResponseWriter, r *http.Request, _ *fakeRun) {
		ctx, stop := context.WithCancel(context.Background())
		id, run, request := "run_"+uuid.NewString(), &fakeRun{make(chan object, 1000), make(chan string, 1), make(chan string, 1), stop}, body(r)
		f.runs.Store(id, run)
		go func() {
			end := f.work(ctx, run, request)
			if ctx.Err() != nil {
				end = object{"event": "run.cancelled"}
			}
			run.events <- end
			close(run.events)
		}()
		reply(w, http.StatusAccepted, object{"run_id": id, "status": "started"})
	})
	route("GET /v1/runs/{run}/events", func(w http.ResponseWriter, _ *http.Request, run *fakeRun) {
		for e := range run.events {
			sendEvent(w, e)
		}
	})
	route("POST /v1/runs/{run}/approval", func(_ http.ResponseWriter, r *http.Request, run *fakeRun) { run.choices <- body(r).Get("choice").Str })
	route("POST /v1/runs/{run}/steer", func(_ http.ResponseWriter, r *http.Request, run *fakeRun) { run.steering <- body(r).Get("input").Str })
	route("POST /v1/runs/{run}/stop", func(_ http.ResponseWriter, _ *http.Request, run *fakeRun) { run.stop() })
	return mux
}

// work runs one turn and returns its last event.
func (f *fake) work(ctx context.Context, run *fakeRun, request gjson.Result) object {
	transcript := filepath.Join(f.home, "sessions", request.Get("session_id").Str)
	var messages []object
	_ = json.Unmarshal([]byte(readText(transcript)), &messages)
	messages = append(messages, object{"role": "user", "content": request.Get("input").Str})
	defer func() {
		data, _ := json.Marshal(messages)
		_ = os.MkdirAll(filepath.Dir(transcript), 0o700)
		_ = os.WriteFile(transcript, data, 0o600)
	}()
	for {
		data, _ := json.Marshal(object{
			"model": request.Get("model").Str, "provider": request.Get("provider").Str, "options": request.Get("model_options").Value(), "home": f.home,
			"messages": append([]object{{"role": "system", "content": request.Get("instructions").Str}}, messages...),
			"tools":    []object{{"function": object{"name": "bash"}}},
		})
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, f.model+"/v1/chat/completions", bytes.NewReader(data))
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			return object{"event": "run.failed", "error": err.Error()}
		}
		var text, failure string
		var args, used gjson.Result
		stdio.ReadLines(res.Body, stdio.Handler{Line: func(line []byte) {
			chunk := gjson.Parse(strings.TrimPrefix(string(line), "data:"))
			delta := chunk.Get("choices.0.delta")
			switch {
			case chunk.Get("error").Exists():
				failure = chunk.Get("error.message").Str
			case chunk.Get("usage").Exists():
				used = chunk.Get("usage")
			case delta.Get("tool_calls").Exists():
				args = gjson.Parse(delta.Get("tool_calls.0.function.arguments").Str)
			case delta.Get("reasoning_content").Exists():
				run.events <- object{"event": "reasoning.available", "text": delta.Get("reasoning_content").Str}
			case delta.Get("content").Exists():
				text += delta.Get("content").Str
				run.events <- object{"event": "message.delta", "delta": delta.Get("content").Str}
			}
		}})
		res.Body.Close()
		if failure != "" {
			return object{"event": "run.failed", "error": fmt.Sprintf("HTTP %d: %s", res.StatusCode, failure)}
		}
		messages = append(messages, object{"role": "assistant", "content": text})
		if !args.Exists() {
			return object{"event": "run.completed", "output": text, "pending_steer": run.steered(), "usage": object{"input_tokens": used.Get("prompt_tokens").Int(), "output_tokens": used.Get("completion_tokens").Int()}}
		}
		output, refusal := run.use(ctx, args)
		messages = append(messages, object{"role": "tool", "content": fmt.Sprint(output, refusal)})
		if text := run.steered(); text != "" {
			messages = append(messages, object{"role": "user", "content": text})
		}
	}
}

func (run *fakeRun) use(ctx context.Context, args gjson.Result) (output string, err error) {
	tool, command := "terminal", args.Get("command").Str
	if command == "" {
		tool = "write_file"
	}
	run.events <- object{"event": "tool.started", "tool": tool, "preview": command + args.Get("path").Str}
	defer func() {
		result, _ := json.Marshal(object{"output": output}) // Hermes's tools answer in JSON
		run.events <- object{"event": "tool.completed", "tool": tool, "error": err != nil, "preview": string(result)}
	}()
	if command == "" {
		return "", os.WriteFile(args.Get("path").Str, []byte(args.Get("content").Str), 0o600)
	}
	run.events <- object{"event": "approval.request", "command": command, "request_id": uuid.NewString()}
	select {
	case choice := <-run.choices:
		if choice != "once" {
			return "", fmt.Errorf("BLOCKED: %s", choice)
		}
		printed, err := exec.CommandContext(ctx, "sh", "-c", "exec "+command).Output()
		return string(printed), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
