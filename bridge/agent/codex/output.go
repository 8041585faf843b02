package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/event"
)

// retryPatience is how long Codex may retry without progress. It retries a refused connection for ever.
const retryPatience = 2 * time.Minute

// output is what has been seen of the running turns.
type output struct {
	items    map[string]gjson.Result // steps that have started, by id
	streamed map[string]bool         // messages that came as deltas
	lastItem string                  // the message or thought that was passed on last, until a step follows
	filter   directiveFilter
	retrying *time.Timer
	named    bool // the conversation's id has been given
}

// handle takes each notification and request. The process serves one chat, so any other thread is a sub-agent of ours.
func (s *session) handle(message gjson.Result) {
	method, params := message.Get("method").Str, message.Get("params")
	if id := message.Get("id"); id.Exists() {
		s.answer(id, method, params)
		return
	}
	thread := params.Get("threadId").Str
	s.mu.Lock()
	ours := thread == s.thread
	s.mu.Unlock()
	if ours && (strings.HasPrefix(method, "item/") || method == "turn/completed") && s.out.retrying != nil {
		s.out.retrying.Stop()
		s.out.retrying = nil
	}
	switch method {
	case "item/agentMessage/delta":
		if id := params.Get("itemId").Str; ours {
			s.out.streamed[id] = true
			s.say(id, s.out.filter.next(params.Get("delta").Str))
		}
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		if ours {
			s.think(params)
		}
	case "item/started":
		s.itemStarted(params.Get("item"), ours)
	case "item/completed":
		s.itemCompleted(params.Get("item"), ours)
	case "thread/tokenUsage/updated":
		s.usage(thread, params)
	case "account/rateLimits/updated":
		s.mu.Lock()
		s.noteLimits(params.Get("rateLimits"))
		s.mu.Unlock()
	case "serverRequest/resolved":
		s.requests.Withdraw(params.Get("requestId").Raw)
	case "turn/started":
		s.turnStarted(thread, params.Get("turn.id").Str)
	case "turn/completed":
		s.turnCompleted(thread, params.Get("turn"), ours)
	case "error":
		if ours && params.Get("willRetry").Bool() && s.out.retrying == nil {
			s.retry(params.Get("error"))
		}
	}
}

func (s *session) say(id, text string) {
	if text == "" {
		return
	}
	if id = "text " + id; s.out.lastItem != id && strings.HasPrefix(s.out.lastItem, "text ") {
		text = "\n\n" + text
	}
	s.out.lastItem = id
	s.host.Emit(event.Text{Delta: text})
}

func (s *session) think(params gjson.Result) {
	text, id := params.Get("delta").Str, "thought "+params.Get("itemId").Str+params.Get("summaryIndex").Raw
	if s.out.lastItem != id && strings.HasPrefix(s.out.lastItem, "thought ") {
		text = "\n\n" + text
	}
	s.out.lastItem = id
	s.host.Emit(event.Thinking{Delta: text})
}

func (s *session) usage(thread string, params gjson.Result) {
	last := params.Get("tokenUsage.last")
	s.mu.Lock()
	if thread == s.thread || s.thread == "" { // a resumed thread's count may overtake its id
		s.used.ContextTokens, s.used.ContextWindow = last.Get("totalTokens").Int(), params.Get("tokenUsage.modelContextWindow").Int()
	}
	s.mu.Unlock()
	// A resumed thread repeats the count of its last turn.
	if turn := s.snapshot()[thread]; turn == "" || turn != params.Get("turnId").Str {
		return
	}
	used := event.Usage{Output: last.Get("outputTokens").Int(), CacheRead: last.Get("cachedInputTokens").Int(), CacheWrite: last.Get("cacheWriteInputTokens").Int()}
	used.Input = max(0, last.Get("inputTokens").Int()-used.CacheRead-used.CacheWrite)
	s.host.Emit(used)
}

func (s *session) compaction(phase event.CompactionPhase, reason string) {
	s.mu.Lock()
	manual := s.started == startCompaction
	s.mu.Unlock()
	s.host.Emit(event.Compaction{Phase: phase, Manual: manual, Error: reason})
}

func (s *session) itemStarted(item gjson.Result, ours bool) {
	id := item.Get("id").Str
	if call := step(item, s.opts.Dir); call.Name != "" {
		s.out.items[id], s.out.lastItem = item, ""
		s.host.Emit(call)
	} else if ours && item.Get("type").Str == "contextCompaction" {
		s.out.items["compaction"] = item
		s.compaction(event.CompactionStarted, "")
	}
}

func (s *session) itemCompleted(item gjson.Result, ours bool) {
	id := item.Get("id").Str
	if name, _ := describe(item); name != "" {
		if !s.out.items[id].Exists() {
			s.itemStarted(item, ours)
		}
		delete(s.out.items, id)
		s.host.Emit(result(item, s.place))
	}
	if !ours {
		return
	}
	switch item.Get("type").Str {
	case "userMessage": // only now is there a transcript to resume
		if !s.out.named {
			s.out.named = true
			s.host.Emit(event.Conversation{ID: s.thread})
			if s.forked {
				s.host.Emit(event.Notice{Text: wording.InACopy})
			}
		}
	case "agentMessage":
		if !s.out.streamed[id] {
			s.say(id, s.out.filter.next(item.Get("text").Str))
		}
		s.say(id, s.out.filter.end())
		delete(s.out.streamed, id)
	case "plan":
		s.mu.Lock()
		s.plan = item.Get("text").Str
		s.mu.Unlock()
		s.say(id, item.Get("text").Str)
	case "imageGeneration":
		if path := item.Get("savedPath").Str; path != "" {
			s.say(id, fmt.Sprintf("[%s](<%s>)", filepath.Base(path), filepath.ToSlash(path)))
		}
	case "contextCompaction":
		delete(s.out.items, "compaction")
		s.compaction(event.CompactionCompleted, "")
	}
}

func (s *session) turnStarted(thread, turn string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.threads[thread] = turn
	if s.stopping {
		go s.interrupt(thread, turn)
	}
}

func (s *session) turnCompleted(thread string, turn gjson.Result, ours bool) {
	s.mu.Lock()
	s.threads[thread] = ""
	busy := false
	for _, running := range s.threads {
		busy = busy || running != ""
	}
	if !busy {
		clear(s.cleared)
		s.patches.byItem.Clear()
	}
	s.mu.Unlock()

	var err error
	if ours {
		switch turn.Get("status").Str {
		case "failed":
			err = s.failure(turn.Get("error"))
		case "interrupted":
			err = wording.CutShort(label)
		}
		if s.out.items["compaction"].Exists() {
			delete(s.out.items, "compaction")
			s.compaction(event.CompactionFailed, wording.Reason(turn.Get("error.message").Str))
		}
		s.out.lastItem, s.out.filter = "", directiveFilter{}
		clear(s.out.streamed)
		if s.turns.End(turn.Get("id").Str, err) {
			return
		}
	}
	if !busy && !s.turns.Awaited() {
		s.host.Emit(event.Idle{Err: err})
	}
}

func (s *session) retry(cause gjson.Result) {
	reason := cmp.Or(cause.Get("additionalDetails").Str, cause.Get("message").Str)
	s.host.Emit(event.Notice{Passing: true, Text: "Codex is trying its model again: " + wording.Reason(reason) + "."})
	s.mu.Lock()
	defer s.mu.Unlock()
	if giveUp := s.giveUp; giveUp != nil {
		s.out.retrying = time.AfterFunc(s.patience, func() {
			giveUp(fmt.Errorf("Codex cannot reach its model: %s. Check the computer's network, then send your message again.", wording.Reason(reason)))
		})
	}
}
