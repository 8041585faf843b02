// Package wording holds the sentences in which every adapter reports a failure or a refusal.
package wording

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const maxReason = 600 // a provider's error can be a whole HTML page

var signInTrouble = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b401\b|unauthori[sz]ed|authenticat|api.key|log(ged)?.?in\b`)
})

// ModelError words a failed turn. signIn says how to log the agent in, such as "run `codex login`".
func ModelError(label, reason, signIn string) error {
	next := "Try again, or choose another model with /model."
	if signInTrouble().MatchString(reason) {
		next = "To log in, " + signIn + " on the computer."
	}
	return fmt.Errorf("%s got no answer from its model: %s. %s", label, Reason(reason), next)
}

// Reason fits an agent's own error text into one of our sentences.
func Reason(text string) string {
	// Providers' errors often arrive as a status and a JSON body.
	if before, _, found := strings.Cut(text, "{"); found {
		body := text[len(before):]
		if message := gjson.Get(body, "error.message").Str + gjson.Get(body, "message").Str; message != "" {
			text = before + message
		}
	}
	text = strings.TrimRight(strings.Join(strings.Fields(text), " "), ".")
	return cmp.Or(render.Shorten(text, utf8.RuneCountInString(render.Head(text, maxReason))), "no reason was given")
}

// Refusal is what the model is told about a request that was not approved.
func Refusal(a approval.Answer) string {
	if a.Verdict == approval.Expired {
		return "Nobody answered the request for approval in time."
	}
	return strings.TrimSpace("The user did not approve this. " + a.Reason)
}

// Compacted is the event that ends a compaction that a person asked for.
func Compacted(err error) event.Compaction {
	if err != nil {
		return event.Compaction{Phase: event.CompactionFailed, Manual: true, Error: err.Error()}
	}
	return event.Compaction{Phase: event.CompactionCompleted, Manual: true}
}

// CutShort is the error of a turn that something other than its chat interrupted.
func CutShort(label string) error {
	return fmt.Errorf("%s stopped before it had finished. Send a message to go on.", label)
}

// NoCommand is the error for a command that the agent does not list.
func NoCommand(label, name string) error {
	return fmt.Errorf("%s has no command /%s that can run from a chat. /help lists those that can. A project's own need trust.", label, name)
}

// InACopy tells a chat that its agent did not resume the conversation itself.
const InACopy = "This conversation is open elsewhere on the computer, so the chat goes on in a copy of it. `/pc` takes the copy to a terminal."
