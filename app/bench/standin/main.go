// Standin speaks Claude Code's stream-json protocol with no model behind it, so that a benchmark measures the connector.
// Package script has the prompts that it knows. Any other is answered with "ok".
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"linco-tray/app/bench/script"
)

const version = "2.1.358"

func main() {
	if !slices.Contains(os.Args, "stream-json") {
		fmt.Println(version, "(Claude Code)")
		return
	}
	session := uuid.NewString()
	for i, arg := range os.Args[:len(os.Args)-1] {
		if arg == "--session-id" || arg == "--resume" {
			session = os.Args[i+1]
		}
	}
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		var m struct {
			Type      string
			RequestID string `json:"request_id"`
			Message   json.RawMessage
		}
		if err := json.Unmarshal(line, &m); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		switch m.Type {
		case "control_request":
			fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":{"claude_code_version":%q}}}`+"\n",
				m.RequestID, version)
		case "user":
			answer(os.Stdout, session, string(m.Message))
		}
	}
}

func answer(out io.Writer, session, prompt string) {
	// Each line is as long as the real program's, which also names the session and itself.
	ids := fmt.Sprintf(`"session_id":%q,"parent_tool_use_id":null,"uuid":%q}`, session, uuid.NewString())
	line := func(format string, args ...any) { fmt.Fprintf(out, "{"+format+","+ids+"\n", args...) }
	var text strings.Builder
	say := func(delta string) {
		text.WriteString(delta)
		line(`"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}`, delta)
	}

	line(`"type":"system","subtype":"init","model":"stand-in","permissionMode":"default","tools":[],"mcp_servers":[]`)
	line(`"type":"stream_event","event":{"type":"message_start","message":{"id":"msg_1","role":"assistant","content":[]}}`)
	line(`"type":"stream_event","event":{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`)
	if count, gap, ok := script.ParseStream(prompt); ok {
		start := time.Now()
		for i := range count {
			time.Sleep(time.Until(start.Add(time.Duration(i) * gap)))
			say(script.Delta(i))
		}
	} else if strings.Contains(prompt, script.Stamp) {
		const think = 150 * time.Millisecond // neither the turn's start nor its end may carry the token along
		time.Sleep(think)
		say(fmt.Sprint(time.Now().UnixNano()))
		time.Sleep(think)
	} else {
		say("ok")
	}
	line(`"type":"assistant","message":{"id":"msg_1","role":"assistant","content":[{"type":"text","text":%q}]}`, text.String())
	line(`"type":"result","subtype":"success","is_error":false,"result":%q,"usage":{"input_tokens":1,"output_tokens":1}`, text.String())
}
