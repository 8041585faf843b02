package messenger

import (
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

// prompts passes what people write on to the bridge, and keeps the commands that are the channel's own.
type prompts struct {
	*bot
	replies *replies
	agents  *agents
	backlog *backlog
	whereTo *whereTo
}

func newPrompts(r *replies) *prompts {
	p := &prompts{
		bot: r.bot, replies: r, agents: &agents{bot: r.bot, replies: r},
		whereTo: &whereTo{bot: r.bot, replies: r, held: map[string][]undecided{}},
	}
	p.backlog = &backlog{
		bot: r.bot, replies: r, receive: p.receive,
		held: load[[]Incoming](r.bot, ".backlog.json"), latest: map[string]time.Time{}, working: map[string]bool{},
	}
	return p
}

func (m Incoming) turnID() string { return m.Chat + ":" + m.ID }

func (p *prompts) receive(m Incoming) {
	replied := p.recall(m.Place, m.ReplyTo)
	about := p.replies.relay.about(m, replied)
	name, _ := SplitCommand(p.syntax.read(m.Text))
	if isCommand := p.syntax.knows(name) || name == "start"; isCommand || !p.whereTo.ask(m, replied.id != "" || about != "") {
		p.run(m, replied, about)
	}
}

// run passes a message on. about is that of the answer which it follows.
func (p *prompts) run(m Incoming, replied sentMessage, about string) {
	to := route{Place: m.Place, Message: m.ID}
	message := channel.Message{Text: p.syntax.read(m.Text), RepliesTo: about}
	spoken := slices.ContainsFunc(m.Files, func(f File) bool { return f.Voice })
	message.Literal = spoken
	for _, file := range m.Files {
		message.Files = append(message.Files, attachment(p.bot, file))
	}
	inWords := len(m.Files) == 0 && m.Text != ""
	switch name, _ := SplitCommand(message.Text); {
	case m.Forwarded && (m.Text != "" || spoken): // someone else's words are never a command
		message.Text = "Forwarded message:\n" + m.Text
	case name != "" && !strings.ContainsAny(name, "/."): // a command, and no path
	case inWords && replied.question:
		p.answerByReply(to, replied.request, m.Text)
		return
	case inWords && p.replies.cards.openIn(m.Place, replied.request) != nil:
		message.Answers = replied.request // which denies it, for this reason
	case message.RepliesTo != "" && m.Quote == "": // the conversation that it goes to has that answer
	default:
		message.Text = p.quote(m) + message.Text
	}
	p.submit(to, m.turnID(), message)
}

// quote is what a reply refers to, as Markdown to go before it. The bot's latest message needs none.
func (p *prompts) quote(m Incoming) string {
	const longest = 1000
	quote := m.Quote
	if quote == "" && m.ReplyTo != p.replies.sender.chat(m.Place).history.newest(m.Thread) {
		quote = render.Shorten(m.RepliedText, longest)
	}
	if quote == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(quote, "\n", "\n> ") + "\n\n"
}

// submit runs what a person typed, or what a button stands for.
func (p *prompts) submit(to route, id string, m channel.Message) {
	name, rest := SplitCommand(m.Text)
	if rest != "" {
		to.Command = render.Head(name, 32)
	}
	switch {
	case len(m.Files) == 0 && name == "start":
		p.replies.say(to, p.agents.greeting(to.Place))
	case len(m.Files) == 0 && name == useCommand:
		p.agents.use(to, rest)
	case len(m.Files) == 0 && name == backlogCommand:
		p.backlog.settle(to, rest)
	case len(m.Files) == 0 && name == toCommand:
		for _, held := range p.whereTo.settle(to, rest) {
			p.run(held.Incoming, sentMessage{}, held.about)
		}
	default:
		m.Turn = p.turnTo(to, id)
		p.host.Receive(m)
	}
	p.agents.offerCommands(to.Place)
}

// recall finds the message of ours that one replies to. Where threads have no replies, that is their open question.
func (p *prompts) recall(in Place, id string) sentMessage {
	if id == "" && (!p.traits.FlatThreads || in.Thread == "") {
		return sentMessage{}
	}
	return p.replies.sender.chat(in).history.find(p.ctx, func(s sentMessage) bool {
		return s.id == id || id == "" && s.thread == in.Thread && s.question && p.replies.cards.openIn(in, s.request) != nil
	})
}

// answerByReply takes a text that replies to a question.
func (p *prompts) answerByReply(to route, request, text string) {
	problem := "That question is no longer open, so nothing was done."
	if k := p.replies.cards.openIn(to.Place, request); k != nil {
		problem = k.answerInWords(text)
	}
	if problem != "" {
		p.replies.say(to, problem)
	}
}
