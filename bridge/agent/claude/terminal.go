package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/paths"
)

// lookBack is how much of a transcript's end is searched for the call that a prompt is about.
const lookBack = 4 << 20

// Prompt is a permission prompt of a Claude Code that the user started, as a PermissionRequest hook is told of it.
type Prompt struct {
	call      gjson.Result
	request   approval.Request
	place     place
	configDir string
	began     time.Time

	shown  bool            // the terminal's dialog has been seen
	lost   bool            // the last look found no process
	offset int64           // how far the transcript has been read
	calls  map[string]bool // the unfinished calls that the prompt may be about
}

// NewPrompt reads a hook's input. It must run in the hook's own environment.
func NewPrompt(call gjson.Result, home, configDir string) *Prompt {
	p := &Prompt{call: call, configDir: configDir, began: time.Now(), calls: map[string]bool{}}
	dir := call.Get("cwd").Str
	p.place = place{home, dir}
	r := p.place.describe(call.Get("tool_name").Str, call.Get("tool_input"))
	r.Project = cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), dir)
	if r.Command != "" && dir != r.Project {
		r.Detail = strings.TrimSpace("Runs in " + paths.Shown(dir, r.Project) + "\n" + r.Detail)
	}
	p.request = r
	if info, err := os.Stat(p.transcript()); err == nil {
		p.offset = max(0, info.Size()-lookBack)
	}
	return p
}

// Request is what a person must read to answer.
func (p *Prompt) Request() approval.Request { return p.request }

// Decision is the hook's answer.
func (p *Prompt) Decision(answer approval.Answer) map[string]any {
	input := p.call.Get("tool_input")
	if now := p.place.editDiff(p.request.Tool, input); answer.Allowed() && now != p.request.Diff {
		return object{"behavior": "deny", "message": "The file changed while the request waited. Read it again, and ask anew."}
	}
	d := decision(p.request, input, answer)
	if answer.Allowed() && p.request.Kind == approval.Plan {
		d["updatedInput"] = json.RawMessage(input.Raw) // without it the dialog stays
	}
	return d
}

// Look tells whether the terminal shows its own dialog, and whether the prompt is over there.
// Claude Code ends the hook after a no, but gives it no sign after a yes.
func (p *Prompt) Look() (shown, over bool) {
	running := processes(p.configDir, p.call.Get("session_id").Str)
	waiting := slices.ContainsFunc(running, func(status gjson.Result) bool { return status.Get("status").Str == "waiting" })
	p.shown = p.shown || waiting
	// A status file that is caught while it is written names no process.
	unsure := len(running) == 0 && !p.lost
	p.lost = len(running) == 0
	// While a further dialog keeps the process waiting, only the transcript tells.
	return p.shown, p.shown && !waiting && !unsure || p.started()
}

// Activity tells whether some Claude Code has a conversation open, and whether a turn is under way there.
func Activity(configDir, id string) (open, working bool) {
	running := processes(configDir, id)
	return len(running) > 0, slices.ContainsFunc(running, func(status gjson.Result) bool {
		return slices.Contains([]string{"busy", "waiting"}, status.Get("status").Str)
	})
}

func (p *Prompt) transcript() string {
	path := p.call.Get("transcript_path").Str
	if id := p.call.Get("agent_id").Str; id != "" {
		return filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents", "agent-"+id+".jsonl")
	}
	return path
}

// started reads on in the transcript, and reports whether the call has begun or ended. A hook is not told the call's id.
func (p *Prompt) started() bool {
	file, err := os.Open(p.transcript())
	if err != nil {
		return false
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, p.offset, 16*lookBack))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	p.offset += int64(len(data))
	for line := range bytes.Lines(data) {
		if !bytes.Contains(line, []byte(`"tool_use`)) && !bytes.Contains(line, []byte(`"call-started"`)) {
			continue
		}
		record := gjson.ParseBytes(line)
		fresh, kind := record.Get("timestamp").Time().After(p.began), record.Get("type").Str
		if kind == "call-started" && fresh && (p.calls[record.Get("toolUseId").Str] || p.isAbout(record)) {
			return true
		}
		for _, block := range record.Get("message.content").Array() {
			switch id := block.Get("tool_use_id").Str; {
			case kind == "assistant" && p.isAbout(block):
				p.calls[block.Get("id").Str] = true
			case kind == "user" && p.calls[id] && fresh:
				return true
			case kind == "user":
				delete(p.calls, id)
			}
		}
	}
	return false
}

func (p *Prompt) isAbout(call gjson.Result) bool {
	return call.Get("name").Str == p.request.Tool && reflect.DeepEqual(call.Get("input").Value(), p.call.Get("tool_input").Value())
}
