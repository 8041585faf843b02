package messenger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/render"
)

// footRoom is kept free below a request for its outcome, or for how to answer.
const footRoom = 600

// card is the message that shows a request, with the buttons that answer it.
type card struct {
	*bot
	message message
	place   Place // where it was first shown
	chat    channel.Address
	request approval.Request
	wake    chan struct{}
	missed  chan struct{} // a press may have been lost
	// reminder is the message that says so, or nil.
	reminder *message

	mu      sync.Mutex
	answers [][]string // to the questions so far
	ticked  []string   // of the question at hand
	outcome string     // empty while the request is open
}

func (k *card) isOpen() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.outcome == ""
}

func (k *card) settle(a approval.Answer) {
	past := render.Verdict(k.request, a)
	if a.Origin.Local && a.Verdict != approval.Expired && a.Verdict != approval.Withdrawn {
		past += " at the computer"
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if a.Allowed() {
		k.answers = a.Choices
	}
	k.outcome = strings.ToUpper(past[:1]) + past[1:] + "."
	nudge.Send(k.wake)
}

// lapse closes a card whose request has ended in a way that we were not told.
func (k *card) lapse() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.outcome = cmp.Or(k.outcome, "No longer open.")
	nudge.Send(k.wake)
}

// run keeps the message up to date until it shows the outcome, or cannot be shown.
func (k *card) run() error {
	defer k.message.sender.chat(k.place).history.watch(k.place.Thread, k.wake)() // a group that moves needs it again
	r := k.request
	body, attached := approval.Visible(r.Body()), false
	room := k.traits.Text.Beside(k.head())
	room.Size -= footRoom
	if _, whole := k.start(body, room); !whole { // the file goes first, so that nobody sees the buttons before the whole request
		name := "request-" + r.ID + ".txt"
		err := k.message.sender.upload(k.place, forRequest, textFile(name, body))
		k.note("cannot send the whole of a request", err)
		attached = err == nil
	}
	// Even if no Settled comes, the request cannot be open after this.
	var expired <-chan time.Time
	if !r.Expires.IsZero() {
		expired = time.After(time.Until(r.Expires) + time.Minute)
	}
	defer k.dropReminder()
	for {
		foot, buttons, last := k.foot()
		if last {
			k.message.priority, k.message.quiet = forTidying, true
		}
		if err := k.message.show(k.view(body, attached, foot), buttons); err != nil || last {
			return err
		}
		select {
		case <-k.wake:
		case <-k.missed:
			k.remind()
		case <-expired:
			k.lapse()
		case <-k.running.Done():
			k.lapse()
		}
	}
}

// remind sends a message, which notifies someone who has pressed and put their phone away. It replaces the last such one.
func (k *card) remind() {
	next := &message{sender: k.message.sender, to: route{Place: k.message.to.Place, Message: k.message.id}, request: k.request.ID, question: k.message.question}
	text := "The connection to " + k.kind.Label + " was broken, and a request is still open. If you pressed a button meanwhile, press it again."
	k.note("cannot tell of lost presses", next.show(render.Literal(text), nil))
	k.dropReminder()
	k.reminder = next
}

func (k *card) dropReminder() {
	if old := k.reminder; old != nil && old.id != "" {
		k.spawn(func() {
			k.note("cannot remove a reminder", old.sender.tidy(old.to.Place, func() error { return k.service.Delete(k.ctx, old.to.Place, old.id) }))
		})
	}
}

func (k *card) head() render.Text {
	r := k.request
	var b render.Builder
	b.Styled(render.Bold, func() { b.Write(render.Line(r.Title(), 100)) })
	b.Write(" · " + r.ID)
	if warning := r.Warning(); warning != "" {
		b.Write("\n⚠️ " + render.Line(warning, 200))
	}
	return b.Text()
}

// start formats as much of the request's body as there is room for.
func (k *card) start(body string, room render.Limit) (_ render.Text, whole bool) {
	language := ""
	if k.request.Diff != "" {
		language = "diff"
	}
	var b render.Builder
	head := render.Head(body, 4*k.traits.Text.Size) // more than fits, unless it ends in blank lines, which a block drops
	b.Block(head, language)
	start, fits := room.Start(b.Text())
	return start, fits && len(head) == len(body)
}

func (k *card) view(body string, attached bool, foot render.Text) render.Text {
	head, more := k.head(), k.syntax.withPrefix(render.Literal("This is only the start. For all of it, send /show "+k.request.ID))
	if attached {
		more = render.Literal("This is only the start. The file above has all of it.")
	}
	start, whole := k.start(body, k.traits.Text.Beside(head, more, foot))
	if whole {
		more = render.Text{}
	}
	return render.Join(1, head, start, more, foot)
}

// foot is the outcome, or else how to answer.
func (k *card) foot() (_ render.Text, buttons [][]Button, closed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.request
	var b render.Builder
	deny := button("Deny", verdictButton, r.ID, string(approval.Deny))
	deny.Style = Refusing
	switch {
	case k.outcome != "":
		b.Styled(render.Bold, func() { b.Write(k.outcome) })
		if len(k.answers) > 0 {
			b.Write(" " + render.Line(strings.Join(slices.Concat(k.answers...), ", "), 150))
		}
	case r.LocalOnly:
		b.Write("Only the computer can approve this.")
		buttons = [][]Button{{deny}}
	case len(r.Questions) > 0:
		n := min(len(k.answers), len(r.Questions)-1)
		if len(r.Questions) > 1 {
			b.Styled(render.Bold, func() {
				b.Write(fmt.Sprintf("%d of %d: %s", n+1, len(r.Questions), render.Line(r.Questions[n].Text, 100)))
			})
			b.Gap(1)
		}
		b.Write("Choose, or reply to this message in your own words.")
		buttons = append(k.options(n), []Button{deny})
	default:
		for _, offer := range r.Approvals() {
			buttons = append(buttons, []Button{button(offer.Label, verdictButton, r.ID, string(offer.Verdict))})
		}
		buttons[0][0].Style = Approving
		buttons[0] = append(buttons[0], deny)
	}
	if k.outcome == "" && !r.LocalOnly && !k.traits.hasButtons() {
		b.Gap(1)
		b.Add(k.syntax.withPrefix(render.Markdown(r.HowToAnswer())))
	}
	return b.Text(), buttons, k.outcome != ""
}

// options are one question's buttons. They name it, so that a double tap cannot answer the next.
func (k *card) options(n int) (rows [][]Button) {
	q := k.request.Questions[n]
	if !k.traits.hasButtons() && (q.Multi || len(k.request.Questions) > 1) {
		return nil // a reaction cannot name its question, or be given twice
	}
	for i, o := range q.Options[:min(len(q.Options), k.traits.room(1))] {
		rows = append(rows, []Button{button(ticked(o.Label, slices.Contains(k.ticked, o.Label)), optionButton, k.request.ID, strconv.Itoa(n), strconv.Itoa(i))})
	}
	if q.Multi {
		rows = append(rows, []Button{button("Done", optionButton, k.request.ID, strconv.Itoa(n), "done")})
	}
	return rows
}

// answer returns why it was not taken, if it was not.
func (k *card) answer(a approval.Answer) string {
	err := k.host.Answer(k.chat, k.request.ID, k.request.Kind, a)
	if err == nil {
		if k.isOpen() {
			k.settle(a)
		}
		return ""
	} else if errors.Is(err, approval.ErrNotOpen) {
		k.lapse()
	}
	return err.Error()
}

// pick takes a press on one of a question's buttons.
func (k *card) pick(question, option string) string {
	k.mu.Lock()
	n := len(k.answers)
	if question != strconv.Itoa(n) || n >= len(k.request.Questions) {
		k.mu.Unlock()
		return "That question is already answered."
	}
	q := k.request.Questions[n]
	if i, err := strconv.Atoi(option); err == nil && i >= 0 && i < len(q.Options) {
		if at := slices.Index(k.ticked, q.Options[i].Label); at >= 0 {
			k.ticked = slices.Delete(k.ticked, at, at+1)
		} else {
			k.ticked = append(k.ticked, q.Options[i].Label)
		}
	}
	choice := k.ticked
	k.mu.Unlock()
	switch {
	case q.Multi && option != "done":
		nudge.Send(k.wake)
		return ""
	case len(choice) == 0:
		return "Choose at least one."
	}
	return k.advance(choice)
}

// answerInWords takes an option's number or label, or anything else, for the question at hand.
func (k *card) answerInWords(text string) string {
	k.mu.Lock()
	one, n := k.request, min(len(k.answers), len(k.request.Questions)-1)
	k.mu.Unlock()
	one.Questions = one.Questions[n : n+1]
	choices, err := approval.ParseChoices(one, text)
	if err != nil {
		return err.Error()
	}
	return k.advance(choices[0])
}

// advance answers the question at hand, and with the last one the request.
func (k *card) advance(choice []string) string {
	k.mu.Lock()
	answers := append(slices.Clone(k.answers), choice)
	done := len(answers) >= len(k.request.Questions)
	if k.ticked = nil; !done {
		k.answers = answers
		nudge.Send(k.wake)
	}
	k.mu.Unlock()
	if !done {
		return ""
	}
	return k.answer(approval.Answer{Verdict: approval.Allow, Choices: answers})
}
