// Standin speaks Claude Code's stream-json protocol with no model behind it, so that a benchmark measures the connector.
// Package script has the prompts that it knows. Any other is answered with "ok".
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"linco-tray/app/dev/bench/script"
)

const version = "2.1.358"

type agent struct {
	in      *bufio.Reader
	session string
	ids     string // ends each line of the turn
	text    strings.Builder
	prompts []string // the ids of the turn's, and of those that joined it
}

type input struct {
	Type, UUID string
	RequestID  string `json:"request_id"`
	Message    json.RawMessage
	Request    struct{ Subtype string }
	Response   struct{ Response struct{ Behavior string } }
}

func main() {
	if !slices.Contains(os.Args, "stream-json") {
		fmt.Println(version, "(Claude Code)")
		return
	}
	a := &agent{in: bufio.NewReader(os.Stdin), session: uuid.NewString()}
	for i, arg := range os.Args {
		if flag, value, joined := strings.Cut(arg, "="); flag == "--session-id" || flag == "--resume" {
			if a.session = value; !joined {
				a.session = os.Args[i+1]
			}
		}
	}
	for {
		if m := a.next(); m.Type == "user" {
			a.prompts = []string{m.UUID}
			a.answer(string(m.Message))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// next reads a line, and grants it if it is a request.
func (a *agent) next() (m input) {
	line, err := a.in.ReadBytes('\n')
	if err != nil {
		os.Exit(0)
	}
	check(json.Unmarshal(line, &m))
	if m.Type == "control_request" {
		fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":{"claude_code_version":%q,"hooks_applied":true}}}`+"\n",
			m.RequestID, version)
	}
	return m
}

func (a *agent) line(format string, args ...any) { fmt.Printf("{"+format+","+a.ids+"\n", args...) }

func quoted(text string) []byte {
	data, err := json.Marshal(text)
	check(err)
	return data
}

func (a *agent) say(delta string) {
	a.text.WriteString(delta)
	a.line(`"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`, quoted(delta))
}

func (a *agent) answer(prompt string) {
	// Each line is as long as the real program's, which also names the session and itself.
	a.ids = fmt.Sprintf(`"session_id":%q,"parent_tool_use_id":null,"uuid":%q}`, a.session, uuid.NewString())
	a.text.Reset()
	a.line(`"type":"system","subtype":"init","model":"stand-in","permissionMode":"default","tools":[],"mcp_servers":[]`)
	a.line(`"type":"stream_event","event":{"type":"message_start","message":{"id":"msg_1","role":"assistant","content":[]}}`)
	a.line(`"type":"stream_event","event":{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`)
	if count, gap, ok := script.ParseStream(prompt); ok {
		start := time.Now()
		for i := range count {
			time.Sleep(time.Until(start.Add(time.Duration(i) * gap)))
			a.say(script.Delta(i))
		}
	} else if task, ok := script.ParseTask(prompt); ok {
		a.perform(task, prompt)
	} else if strings.Contains(prompt, script.Stamp) {
		const think = 150 * time.Millisecond // neither the turn's start nor its end may carry the token along
		time.Sleep(think)
		a.say(fmt.Sprint(time.Now().UnixNano()))
		time.Sleep(think)
	} else {
		a.say("ok")
	}
	text := quoted(a.text.String())
	a.line(`"type":"assistant","message":{"id":"msg_1","role":"assistant","content":[{"type":"text","text":%s}]}`, text)
	a.line(`"type":"result","subtype":"success","is_error":false,"result":%s,"user_message_uuids":["%s"],"usage":{"input_tokens":1,"output_tokens":1}`,
		text, strings.Join(a.prompts, `","`))
}
