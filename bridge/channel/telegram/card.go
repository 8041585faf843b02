package telegram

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
)

// maxBody leaves room in a message for a request's title, warning and outcome.
const maxBody = maxText - 1200

// card is the message that shows a request, with the buttons that answer it.
type card struct {
	message
	chat    channel.Address
	request approval.Request
	wake    chan struct{}

	// Channel.mu guards the rest.
	answers [][]string // to the questions so far
	ticked  []string   // of the question at hand
	outcome string     // empty while the request is open
}

// openCard is called with mu held.
func (c *Channel) openCard(chat channel.Address, to route, r approval.Request) {
	if c.cards[r.ID] != nil {
		return
	}
	to.Message = 0
	k := &card{message: message{c: c, to: to}, chat: chat, request: r, wake: make(chan struct{}, 1)}
	if c.spawn(k.run) {
		c.cards[r.ID] = k
	}
}

// settleCard is called with mu held.
func (c *Channel) settleCard(r approval.Request, a approval.Answer) {
	k := c.cards[r.ID]
	if k == nil {
		return
	}
	past := a.Verdict.Past()
	if r.Kind == approval.Questions && a.Allowed() {
		past, k.answers = "answered", a.Choices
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
	if width(body) > maxBody { // the whole comes first, so that the buttons never do without it
		name := "request-" + r.ID + ".txt"
		err := c.sendFile(k.to, name, strings.NewReader(body), int64(len(body)))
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
		view, last := k.view(body, attached), k.outcome != ""
		c.mu.Unlock()
		if err := k.show(view); err != nil || last {
			c.note("cannot show a request", err)
			if errors.Is(err, errOverheard) && !last {
				c.warnOfGroup(k.to, "A request was kept from a group, and waits at the computer.")
			}
			return
		}
		select {
		case <-k.wake:
		case <-expired:
			over = true
		case <-c.closing:
			over = true
		}
	}
}

func (k *card) view(body string, attached bool) page {
	r := k.request
	var d document
	d.styled(bold, func() { d.write(shorten(approval.Visible(r.Title()), 100)) })
	d.write(" · " + r.ID)
	if warning := r.Warning(); warning != "" {
		d.write("\n⚠️ " + shorten(approval.Visible(warning), 200))
	}
	language := ""
	if r.Diff != "" {
		language = "diff"
	}
	var whole document
	whole.write(clip(body, 4*maxBody))
	d.gap(1)
	d.block(whole.page(0, whole.cut(0, maxBody)).text, language)
	d.gap(1)
	switch {
	case attached:
		d.write("This is only the start. The file above has all of it.\n")
	case width(body) > maxBody:
		d.write("This is only the start. For all of it, send /show " + r.ID + "\n")
	}
	var buttons [][]key
	deny := button("Deny", verdictButton, r.ID, string(approval.Deny))
	switch {
	case k.outcome != "":
		d.styled(bold, func() { d.write(k.outcome) })
		if len(k.answers) > 0 {
			d.write(" " + shorten(approval.Visible(strings.Join(slices.Concat(k.answers...), ", ")), 150))
		}
	case r.LocalOnly:
		d.write("Only the computer can approve this.")
		buttons = [][]key{{deny}}
	case len(r.Questions) > 0:
		n := min(len(k.answers), len(r.Questions)-1)
		if len(r.Questions) > 1 {
			d.styled(bold, func() {
				d.write(fmt.Sprintf("%d of %d: %s", n+1, len(r.Questions), shorten(approval.Visible(r.Questions[n].Text), 100)))
			})
			d.gap(1)
		}
		d.write("Choose, or reply to this message in your own words.")
		buttons = append(k.options(n), []key{deny})
	default:
		buttons = [][]key{{button("Approve", verdictButton, r.ID, string(approval.Allow)), deny}}
		if r.CanRemember() {
			buttons = append(buttons, []key{button("Approve for this chat", verdictButton, r.ID, string(approval.AllowForChat))})
		}
	}
	p := d.page(0, len(d.units))
	p.buttons = buttons
	return p
}

// options are one question's buttons. They name it, so that a double tap cannot answer the next.
func (k *card) options(n int) (rows [][]key) {
	q := k.request.Questions[n]
	for i, o := range q.Options[:min(len(q.Options), maxButtons)] {
		rows = append(rows, []key{button(ticked(o.Label, slices.Contains(k.ticked, o.Label)), optionButton, k.request.ID, strconv.Itoa(n), strconv.Itoa(i))})
	}
	if q.Multi {
		rows = append(rows, []key{button("Done", optionButton, k.request.ID, strconv.Itoa(n), "done")})
	}
	return rows
}

// openIn returns a chat's card for an open request, or nil.
func (c *Channel) openIn(to route, id string) *card {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.cards[id]; k != nil && k.to.Chat == to.Chat && k.outcome == "" {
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

// answerByReply takes a text that replies to a question as its answer. Words never answer any other kind of request.
func (c *Channel) answerByReply(to route, quoted *incoming, text string) bool {
	if quoted == nil || quoted.From == nil || quoted.From.ID != c.api.id || text == "" || text[0] == '/' {
		return false
	}
	for _, b := range slices.Concat(quoted.Keyboard.Rows...) {
		kind, args := parseButton(b.CallbackData)
		k := c.openIn(to, args[0])
		problem := ""
		switch {
		case k != nil && len(k.request.Questions) > 0:
			problem = k.advance([]string{text})
		case kind == optionButton:
			problem = "That question is no longer open, so nothing was done."
		default:
			continue
		}
		if problem != "" {
			c.say(to, problem)
		}
		return true
	}
	return false
}
