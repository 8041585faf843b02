package messenger

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	message
	place   Place // where it was first shown
	chat    channel.Address
	request approval.Request
	wake    chan struct{}

	// Channel.mu guards the rest.
	answers [][]string // to the questions so far
	ticked  []string   // of the question at hand
	outcome string     // empty while the request is open
}

// openCard is called with mu held.
func (c *Channel) openCard(chat channel.Address, to Place, r approval.Request) *card {
	if k := c.cards[r.ID]; k != nil {
		return k
	}
	// Requests that arrive together notify once, and so do those that join one which is still unanswered.
	quiet := c.quiet(to, forRequest)
	for _, other := range c.cards {
		quiet = quiet || other.chat == chat && other.outcome == ""
	}
	k := &card{message: message{c: c, to: route{Place: to}, quiet: quiet, request: r.ID, question: len(r.Questions) > 0}, place: to, chat: chat, request: r, wake: make(chan struct{}, 1)}
	if c.spawn(k.run) {
		c.cards[r.ID] = k
	}
	return k
}

// settleCard is called with mu held.
func (c *Channel) settleCard(r approval.Request, a approval.Answer) {
	k := c.cards[r.ID]
	if k == nil {
		return
	}
	past := render.Verdict(r, a)
	if a.Allowed() {
		k.answers = a.Choices
	}
	if a.Origin.Local && a.Verdict != approval.Expired && a.Verdict != approval.Withdrawn {
		past += " at the computer"
	}
	k.outcome = strings.ToUpper(past[:1]) + past[1:] + "."
	nudge.Send(k.wake)
}

func (k *card) run() {
	c, r := k.c, k.request
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.cards, r.ID)
	}()
	body, attached := approval.Visible(r.Body()), false
	room := c.traits.Text.Beside(k.head())
	room.Size -= footRoom
	if _, whole := k.start(body, room); !whole { // the file goes first, so that nobody sees the buttons before the whole request
		name := "request-" + r.ID + ".txt"
		err := c.upload(k.place, forRequest, textFile(name, body))
		c.note("cannot send the whole of a request", err)
		attached = err == nil
	}
	// Even if no Settled comes, the request cannot be open after this.
	var expired <-chan time.Time
	if !r.Expires.IsZero() {
		expired = time.After(time.Until(r.Expires) + time.Minute)
	}
	for over := false; ; {
		c.mu.Lock()
		if over && k.outcome == "" {
			k.outcome = "No longer open."
		}
		foot, buttons := k.foot()
		last := k.outcome != ""
		c.mu.Unlock()
		if last {
			k.priority, k.quiet = forTidying, true
		}
		if err := k.show(k.view(body, attached, foot), buttons); err != nil || last {
			c.note("cannot show a request", err)
			if CauseOf(err) == Overheard && !last {
				c.warnOfGroup(k.to.Place, "A request was kept from a group, and waits at the computer.", err)
			}
			return
		}
		select {
		case <-k.wake:
		case <-expired:
			over = true
		case <-c.open.Done():
			over = true
		}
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
	head := render.Head(body, 4*k.c.traits.Text.Size) // more than fits, unless it ends in blank lines, which a block drops
	b.Block(head, language)
	start, fits := room.Start(b.Text())
	return start, fits && len(head) == len(body)
}

func (k *card) view(body string, attached bool, foot render.Text) render.Text {
	head, more := k.head(), k.c.withPrefix(render.Literal("This is only the start. For all of it, send /show "+k.request.ID))
	if attached {
		more = render.Literal("This is only the start. The file above has all of it.")
	}
	start, whole := k.start(body, k.c.traits.Text.Beside(head, more, foot))
	if whole {
		more = render.Text{}
	}
	return render.Join(1, head, start, more, foot)
}

// foot is the outcome, or else how to answer. The caller holds mu.
func (k *card) foot() (render.Text, [][]Button) {
	r := k.request
	var b render.Builder
	var buttons [][]Button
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
	if k.outcome == "" && !r.LocalOnly && !k.c.hasButtons() {
		b.Gap(1)
		b.Add(k.c.withPrefix(render.Markdown(r.HowToAnswer())))
	}
	return b.Text(), buttons
}

// options are one question's buttons. They name it, so that a double tap cannot answer the next.
func (k *card) options(n int) (rows [][]Button) {
	q := k.request.Questions[n]
	if !k.c.hasButtons() && (q.Multi || len(k.request.Questions) > 1) {
		return nil // a reaction cannot name its question, or be given twice
	}
	for i, o := range q.Options[:min(len(q.Options), k.c.room(1))] {
		rows = append(rows, []Button{button(ticked(o.Label, slices.Contains(k.ticked, o.Label)), optionButton, k.request.ID, strconv.Itoa(n), strconv.Itoa(i))})
	}
	if q.Multi {
		rows = append(rows, []Button{button("Done", optionButton, k.request.ID, strconv.Itoa(n), "done")})
	}
	return rows
}

// openIn returns a chat's card for an open request, or nil.
func (c *Channel) openIn(to Place, id string) *card {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.cards[id]; k != nil && c.sameChat(k.place, to) && k.outcome == "" {
		return k
	}
	return nil
}

// answer returns why it was not taken, if it was not.
func (k *card) answer(a approval.Answer) string {
	err := k.c.host.Answer(k.chat, k.request.ID, k.request.Kind, a)
	k.c.mu.Lock()
	defer k.c.mu.Unlock()
	switch {
	case k.outcome != "":
	case err == nil:
		k.c.settleCard(k.request, a)
	case errors.Is(err, approval.ErrNotOpen):
		k.outcome = "No longer open."
		nudge.Send(k.wake)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// pick takes a press on one of a question's buttons.
func (k *card) pick(question, option string) string {
	k.c.mu.Lock()
	n := len(k.answers)
	if question != strconv.Itoa(n) || n >= len(k.request.Questions) {
		k.c.mu.Unlock()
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
	k.c.mu.Unlock()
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
	k.c.mu.Lock()
	one, n := k.request, min(len(k.answers), len(k.request.Questions)-1)
	k.c.mu.Unlock()
	one.Questions = one.Questions[n : n+1]
	choices, err := approval.ParseChoices(one, text)
	if err != nil {
		return err.Error()
	}
	return k.advance(choices[0])
}

// advance answers the question at hand, and with the last one the request.
func (k *card) advance(choice []string) string {
	k.c.mu.Lock()
	answers := append(slices.Clone(k.answers), choice)
	done := len(answers) >= len(k.request.Questions)
	if k.ticked = nil; !done {
		k.answers = answers
		nudge.Send(k.wake)
	}
	k.c.mu.Unlock()
	if !done {
		return ""
	}
	return k.answer(approval.Answer{Verdict: approval.Allow, Choices: answers})
}

// answerByReply takes a text that replies to a question.
func (c *Channel) answerByReply(to route, request, text string) {
	problem := "That question is no longer open, so nothing was done."
	if k := c.openIn(to.Place, request); k != nil {
		problem = k.answerInWords(text)
	}
	if problem != "" {
		c.say(to, problem)
	}
}
