package telegram

import (
	"fmt"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
)

func (r *rig) relay(text string) {
	r.Hub.Relay(r.channel.Info().ID, r.channel.Private(decimal(tg.Ann)), r.UserHome, text, "a terminal")
}

func TestALongRelayedAnswerComesWholeInMarkedMessages(t *testing.T) {
	r := newRig(t)
	r.relay(strings.Repeat("One of many findings. ", 2000) + "Shall I push it?")
	r.ann.See("push it?")
	var words []string
	for _, m := range r.ann.Messages() {
		text, marked := strings.CutPrefix(m.Text, "❯ ")
		need.Equal(t, marked, true, "whether a message has the mark")
		words = append(words, strings.Fields(text)...)
	}
	need.Equal(t, len(words), 2000*4+4, "the words")
}

func TestMessagesAfterARelayedAnswerWaitForAChoice(t *testing.T) {
	r := newRig(t)
	r.relay("**Shall I** push it?")
	need.Equal(t, r.ann.See("push it?").Marked("bold"), []string{"Shall I"})
	r.ann.Say("the first")
	r.ann.SeeButton("Is this for the terminal", "This chat")
	r.ann.Say("the second")
	asked := r.ann.SeeButton("Are these for the terminal", "This chat")
	need.Has(t, asked.Text, "the first\nthe second")
	need.Equal(t, r.Agent.Alive(), 0, "the agents")

	r.ann.Press(asked, "This chat")
	need.Until(t, "the chat's agent runs", func() bool { return r.Agent.Alive() == 1 })
	r.ann.Say("/to terminal")
	r.ann.See("No message is waiting")
}

func TestAMessageThatWaitsForAChoiceIsNotDroppedInSilence(t *testing.T) {
	r := newRig(t)
	r.relay("Shall I push it?")
	r.ann.See("push it?")
	for i := range 11 {
		r.ann.Say(fmt.Sprint("message ", i, "."))
		r.server.Sync()
	}
	need.Has(t, r.ann.See("This did not run").Text, "message 0.")
}
