package codex

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/event"
)

// retryPatience is how long Codex may retry without progress. It retries a refused connection for ever.
const retryPatience = 2 * time.Minute

// output passes on what the running turns say and do.
type output struct {
	host    agent.Host
	place   workspace.Place
	threads *threads

	// These belong to the reading goroutine.
	items    map[string]gjson.Result // steps that have started, by id
	streamed map[string]bool         // messages that came as deltas
	lastItem string                  // the message or thought that was passed on last, until a step follows
	filter   directiveFilter
	retrying *time.Timer
	named    bool // the conversation's id has been given

	mu         sync.Mutex
	compacting bool // the turn is a compaction that we asked for
	giveUp     context.CancelCauseFunc
	patience   time.Duration
	plan       string
}

// turnBegins prepares for a turn that we start. giveUp ends it, if its model stays out of reach.
func (o *output) turnBegins(compacting bool, giveUp context.CancelCauseFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.compacting, o.giveUp, o.plan = compacting, giveUp, ""
}

func (o *output) turnEnded(turn gjson.Result) {
	o.progressed()
	if o.items["compaction"].Exists() {
		delete(o.items, "compaction")
		o.compaction(event.CompactionFailed, wording.Reason(turn.Get("error.message").Str))
	}
	o.lastItem, o.filter = "", directiveFilter{}
	clear(o.streamed)
}

// lastPlan returns the plan with which the latest turn ended, if it did.
func (o *output) lastPlan() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.plan
}

// handle takes a notification. Of a sub-agent's, which are not ours, only the steps are passed on.
func (o *output) handle(method string, params gjson.Result, ours bool) {
	if ours && strings.HasPrefix(method, "item/") {
		o.progressed()
	}
	switch {
	case method == "item/started":
		o.itemStarted(params.Get("item"), ours)
	case method == "item/completed":
		o.itemCompleted(params.Get("item"), ours)
	case !ours:
	case method == "item/agentMessage/delta":
		id := params.Get("itemId").Str
		o.streamed[id] = true
		o.say(id, o.filter.next(params.Get("delta").Str))
	case method == "item/reasoning/summaryTextDelta", method == "item/reasoning/textDelta":
		o.think(params)
	case method == "error" && params.Get("willRetry").Bool() && o.retrying == nil:
		o.retry(params.Get("error"))
	}
}

func (o *output) say(id, text string) {
	if text == "" {
		return
	}
	if id = "text " + id; o.lastItem != id && strings.HasPrefix(o.lastItem, "text ") {
		text = "\n\n" + text
	}
	o.lastItem = id
	o.host.Emit(event.Text{Delta: text})
}

func (o *output) think(params gjson.Result) {
	text, id := params.Get("delta").Str, "thought "+params.Get("itemId").Str+params.Get("summaryIndex").Raw
	if o.lastItem != id && strings.HasPrefix(o.lastItem, "thought ") {
		text = "\n\n" + text
	}
	o.lastItem = id
	o.host.Emit(event.Thinking{Delta: text})
}

func (o *output) compaction(phase event.CompactionPhase, reason string) {
	o.mu.Lock()
	manual := o.compacting
	o.mu.Unlock()
	o.host.Emit(event.Compaction{Phase: phase, Manual: manual, Error: reason})
}

func (o *output) itemStarted(item gjson.Result, ours bool) {
	id := item.Get("id").Str
	if call := step(item, o.place.Dir); call.Name != "" {
		o.items[id], o.lastItem = item, ""
		o.host.Emit(call)
	} else if ours && item.Get("type").Str == "contextCompaction" {
		o.items["compaction"] = item
		o.compaction(event.CompactionStarted, "")
	}
}

func (o *output) itemCompleted(item gjson.Result, ours bool) {
	id := item.Get("id").Str
	if name, _ := describe(item); name != "" {
		if !o.items[id].Exists() {
			o.itemStarted(item, ours)
		}
		delete(o.items, id)
		o.host.Emit(result(item, o.place))
	}
	if !ours {
		return
	}
	switch item.Get("type").Str {
	case "userMessage": // only now is there a transcript to resume
		if !o.named {
			o.named = true
			o.host.Emit(event.Conversation{ID: o.threads.ours()})
			if o.threads.forked {
				o.host.Emit(event.Notice{Text: wording.InACopy})
			}
		}
	case "agentMessage":
		if !o.streamed[id] {
			o.say(id, o.filter.next(item.Get("text").Str))
		}
		o.say(id, o.filter.end())
		delete(o.streamed, id)
	case "plan":
		o.mu.Lock()
		o.plan = item.Get("text").Str
		o.mu.Unlock()
		o.say(id, item.Get("text").Str)
	case "imageGeneration":
		if path := item.Get("savedPath").Str; path != "" {
			o.say(id, fmt.Sprintf("[%s](<%s>)", filepath.Base(path), filepath.ToSlash(path)))
		}
	case "contextCompaction":
		delete(o.items, "compaction")
		o.compaction(event.CompactionCompleted, "")
	}
}

func (o *output) retry(cause gjson.Result) {
	reason := cmp.Or(cause.Get("additionalDetails").Str, cause.Get("message").Str)
	o.host.Emit(event.Notice{Passing: true, Text: "Codex is trying its model again: " + wording.Reason(reason) + "."})
	o.mu.Lock()
	defer o.mu.Unlock()
	if giveUp := o.giveUp; giveUp != nil {
		o.retrying = time.AfterFunc(o.patience, func() {
			giveUp(fmt.Errorf("Codex cannot reach its model: %s. Check the computer's network, then send your message again.", wording.Reason(reason)))
		})
	}
}

// progressed notes that the model has been reached.
func (o *output) progressed() {
	if o.retrying != nil {
		o.retrying.Stop()
		o.retrying = nil
	}
}
