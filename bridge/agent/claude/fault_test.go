//go:build unix

package claude

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// fakeVersion is the variable that turns the test program into a faulty Claude Code of that version.
const fakeVersion = "FAKE_CLAUDE_VERSION"

func delta(text string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}},`+
		`"session_id":"850e0947-902f-46ad-ad00-7a196ade08b5","parent_tool_use_id":null,"uuid":"75a27c32-2c30-4446-94bb-004c3b7c10ac"}`, quote(text))
}

// fakeMain commits the fault that each prompt names.
func fakeMain() {
	in := bufio.NewScanner(os.Stdin)
	for in.Scan() {
		m := gjson.Parse(in.Text())
		if kind := m.Get("request.subtype").Str; kind != "" && kind != "set_permission_mode" && kind != "interrupt" {
			fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":{"claude_code_version":%q}}}`+"\n",
				m.Get("request_id").Raw, os.Getenv(fakeVersion))
		}
		if m.Get("type").Str != "user" {
			continue
		}
		switch m.Get("message.content").Str {
		case "crash":
			fmt.Println(delta("Last words."))
			fmt.Fprintln(os.Stderr, "\x1b[31mout of cheese\x1b[0m")
			os.Exit(3)
		case "huge":
			fmt.Printf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"%s"}]}}`+"\n", strings.Repeat("x", 20<<20))
		case "split":
			for _, b := range []byte(delta("世🙂") + "\r\n") {
				_, _ = os.Stdout.Write([]byte{b})
				if b >= 0x80 {
					time.Sleep(5 * time.Millisecond)
				}
			}
		case "malformed":
			fmt.Print("warning\n\n\xff\x00\n[]\nnull\n", `{"type":7}`, "\n", `{"type":"news"}`, "\n", `{"type":"assistant","message":3}`, "\n", strings.Repeat("[", 1<<20), "\n")
			fmt.Println(`{"type":"control_request","request_id":"cut","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"ls"`)
			fmt.Println(`{"type":"control_request","request_id":"new","request":{"subtype":"unheard_of"}}`)
			in.Scan()
			fmt.Println(delta(gjson.Get(in.Text(), "response.subtype").Str + " "))
		case "unstreamed":
			fmt.Println(`{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"Whole. "}]}}`)
		case "overtaken":
			fmt.Printf(`{"type":"command_lifecycle","command_uuid":%s,"state":"queued"}`+"\n", m.Get("uuid").Raw)
			fmt.Println(delta("The build passed."))
			fmt.Println(`{"type":"result","subtype":"success","origin":{"kind":"task-notification"}}`)
			fmt.Printf(`{"type":"command_lifecycle","command_uuid":%s,"state":"started"}`+"\n", m.Get("uuid").Raw)
		case "stubborn":
			signal.Ignore(syscall.SIGTERM)
			holder := exec.Command("sleep", "600")
			holder.Stdout, holder.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
			if holder.Start() == nil {
				fmt.Println(delta("Holding."))
				time.Sleep(time.Hour)
			}
		}
		fmt.Println(delta("ok"))
		fmt.Println(`{"type":"result","subtype":"success","is_error":false,"result":"ok"}`)
	}
}

func fakeRig(t *testing.T, version string) *conformance.Rig {
	return conformance.NewRig(t, func(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		self, err := os.Executable()
		need.Must(t, err)
		cfg := agent.Config{Bin: self, Env: map[string]string{fakeVersion: version, "GORACE": "atexit_sleep_ms=0"}}
		return pinned.Env(r.Home), func(sys agent.System) agent.Agent { return New(cfg, sys) }
	})
}

func TestOddOutputLeavesTheSessionWorking(t *testing.T) {
	r := fakeRig(t, oldest)
	c := r.Open(t, r.Options(t))
	for fault, want := range map[string]string{"huge": "ok", "split": "世🙂ok", "malformed": "error ok", "unstreamed": "Whole. ok", "overtaken": "ok"} {
		c.Say(fault)
		if c.Text() != want || len(c.Asked()) > 0 {
			t.Errorf("%s: text = %q, want %q; asked = %+v", fault, c.Text(), want, c.Asked())
		}
		if results := conformance.Emitted[event.ToolResult](c.Host); fault == "huge" && (len(results) != 1 || len(results[0].Output) != 20<<20) {
			t.Error("the 20 MiB result did not arrive whole")
		}
		if fault == "overtaken" && !strings.Contains(notices(c), "The build passed.") {
			t.Errorf("the unprompted text is lost: %q", notices(c))
		}
	}
}

func TestCrash(t *testing.T) {
	r := fakeRig(t, oldest)
	c := r.Open(t, r.Options(t))
	wantError(t, c.Begin(t.Context(), agent.Prompt{Text: "crash"})(), "Claude Code ended unexpectedly (exit status 3): out of cheese")
	<-c.Session.Done()
	if c.Text() != "Last words." {
		t.Errorf("text = %q", c.Text())
	}
	wantError(t, c.Session.Turn(t.Context(), agent.Prompt{Text: "hello"}), "out of cheese")
	c.Reopen()
	c.Say("hello")
}

func TestIgnoredInterruptWithAGrandchildOnThePipe(t *testing.T) {
	r := fakeRig(t, oldest)
	c := r.Open(t, r.Options(t))
	ctx, cancel := context.WithCancel(t.Context())
	wait := c.Begin(ctx, agent.Prompt{Text: "stubborn"})
	need.Until(t, "the grandchild runs", func() bool { return c.Text() != "" })
	cancel()
	c.Session.Close()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("the turn returned %v", err)
	}
	if left := r.Processes(); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}

func TestUnconfirmedStricterModeEndsTheSession(t *testing.T) {
	r := fakeRig(t, oldest)
	r.Agent.(*claude).root = false
	opts := r.Options(t)
	opts.Mode = approval.Yolo
	c := r.Open(t, opts)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond) // the fake never answers
	defer cancel()
	wantError(t, c.Session.Configure(ctx, agent.Settings{Mode: approval.Manual}), "did not confirm")
	if left := r.Processes(); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}

func TestTooOld(t *testing.T) {
	r := fakeRig(t, "2.1.99")
	_, err := r.Agent.Start(t.Context(), r.Options(t), &conformance.Host{})
	wantError(t, err, "2.1.99 is too old", oldest, "npm install")
}

type deafHost struct{ agent.Host }

func (deafHost) Emit(event.Event) {}

func BenchmarkDelta(b *testing.B) {
	s := newSession(&claude{}, agent.Options{}, deafHost{})
	s.output.turn = &turn{started: true}
	line := []byte(delta("twenty bytes of text"))
	b.ReportAllocs()
	for b.Loop() {
		s.line(line)
	}
}
