package messenger

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const (
	// maxButtons is the most choices that get a button. The text lists the rest.
	maxButtons = 30
	// maxMenus is how many keyboards of choices and files keep working.
	maxMenus = 200
)

// A button's data is one of these, then up to three arguments. It only names things, since it holds 64 bytes.
const (
	verdictButton = "v" // request, verdict
	optionButton  = "o" // request, question, option
	menuButton    = "m" // menu, item
	stopButton    = "s" // reply
)

func button(label, kind string, args ...string) Button {
	return Button{Label: cmp.Or(render.Line(label, 59), "(no name)"), Data: kind + ":" + strings.Join(args, ":")}
}

func (c *Channel) hasButtons() bool { return c.traits.ButtonRows > 0 }

// room is how many choices get a button, beside so many rows of other buttons.
func (c *Channel) room(beside int) int {
	if !c.hasButtons() {
		return maxNumbered
	}
	return min(maxButtons, (c.traits.ButtonRows-beside)*c.traits.ButtonsPerRow)
}

// arrange fits a message's buttons to the service: more in each row if there are too many rows, or else reactions.
func (c *Channel) arrange(m Message) Message {
	if !c.hasButtons() {
		return withLegend(m)
	}
	if most := c.traits.ButtonRows; len(m.Buttons) > most {
		all := slices.Concat(m.Buttons...)
		m.Buttons = slices.Collect(slices.Chunk(all, (len(all)+most-1)/most))
	}
	return m
}

func parseButton(data string) (kind string, args [3]string) {
	kind, rest, _ := strings.Cut(data, ":")
	copy(args[:], strings.Split(rest, ":"))
	return kind, args
}

func ticked(label string, on bool) string {
	if on {
		return "✓ " + label
	}
	return label
}

// menu is a keyboard whose buttons stand for commands.
type menu struct {
	tag     string
	to      route
	agent   string
	items   []event.Choice
	actions int      // how many of them come first, side by side
	picks   []string // the commands that settle it; none if it has only actions and files
	message *message // once it is shown; guarded by Channel.mu
}

// newMenu returns nil if there is nothing to offer.
func (c *Channel) newMenu(to route, actions, choices []event.Choice, files []event.Reference) *menu {
	if len(actions)+len(choices)+len(files) == 0 {
		return nil
	}
	m := &menu{tag: newTag(), to: to, agent: c.agentOf(to.Place), items: slices.Concat(actions, choices), actions: len(actions)}
	for _, choice := range choices {
		if name, _ := SplitCommand(choice.Command); !slices.Contains(m.picks, name) {
			m.picks = append(m.picks, name)
		}
	}
	for _, f := range files {
		m.items = append(m.items, event.Choice{Label: "📎 " + f.Name, Command: f.Command})
	}
	m.items = m.items[:min(len(m.items), c.room(0))]
	c.mu.Lock()
	defer c.mu.Unlock()
	c.menus = append(slices.Delete(c.menus, 0, max(0, len(c.menus)+1-maxMenus)), m)
	return m
}

func (m *menu) buttons() (rows [][]Button) {
	if m == nil {
		return nil
	}
	for i, item := range m.items {
		b := button(ticked(item.Label, item.Current), menuButton, m.tag, strconv.Itoa(i))
		if i%2 == 1 && i < m.actions {
			rows[len(rows)-1] = append(rows[len(rows)-1], b)
		} else {
			rows = append(rows, []Button{b})
		}
	}
	return rows
}

// placeMenu notes which message has a menu.
func (c *Channel) placeMenu(m *menu, shown *message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m == nil {
		return
	}
	if m.message = shown; !slices.Contains(c.menus, m) { // it was settled on its way
		c.withdraw(m)
	}
}

// closePickers withdraws the choices that a command has settled, whether it was pressed or typed. The caller holds mu.
func (c *Channel) closePickers(to route, command string) {
	c.menus = slices.DeleteFunc(c.menus, func(m *menu) bool {
		settled := c.key(m.to.Place) == c.key(to.Place) && slices.Contains(m.picks, command)
		if settled && m.message != nil {
			c.withdraw(m)
		}
		return settled
	})
}

// withdraw takes a menu's buttons off its message, soon. The caller holds mu.
func (c *Channel) withdraw(m *menu) {
	shown := m.message
	if shown.priority = forTidying; !shown.moved() {
		c.spawn(func() { c.note("cannot remove buttons", shown.show(shown.shown.Text, nil)) })
	}
}

// press takes a paired person's press on a button.
func (c *Channel) press(q Press) {
	text, live := c.act(q)
	if !live {
		text = "That button is out of date, so nothing was done."
	}
	if q.Answer == nil && text != "" {
		c.say(route{Place: q.Place}, text)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// A request's message is about to lose its buttons anyway. One with Stop may since have become the answer.
	kind, args := parseButton(q.Data)
	if service, ok := c.service.(ButtonRemover); ok && !live && c.cards[args[0]] == nil && kind != stopButton {
		c.spawn(func() {
			c.note("cannot remove buttons", c.tidy(q.Place, func() error { return service.RemoveButtons(c.ctx, q.Place, q.Message) }))
		})
	}
	if q.Answer != nil {
		c.spawn(func() { q.Answer(c.ctx, text) })
	}
}

// act does what a button says. The text is for the person, if there is anything to explain.
func (c *Channel) act(q Press) (text string, live bool) {
	kind, args := parseButton(q.Data)
	switch kind {
	case verdictButton, optionButton:
		k := c.openIn(q.Place, args[0])
		if k == nil {
			return "", false
		}
		if kind == optionButton {
			return k.pick(args[1], args[2]), true
		}
		return k.answer(approval.Answer{Verdict: approval.Verdict(args[1])}), true
	case stopButton:
		c.mu.Lock()
		r := c.replies[args[0]]
		c.mu.Unlock()
		if r == nil || !c.sameChat(r.to.Place, q.Place) {
			return "", false
		}
		c.host.Stop(r.turn.Chat, r.turn.ID)
		return "", true
	case menuButton:
		var m *menu
		c.mu.Lock()
		if i := slices.IndexFunc(c.menus, func(m *menu) bool { return m.tag == args[0] }); i >= 0 {
			m = c.menus[i]
		}
		c.mu.Unlock()
		i, err := strconv.Atoi(args[1])
		if m == nil || !c.sameChat(m.to.Place, q.Place) || m.agent != c.agentOf(m.to.Place) || err != nil || i < 0 || i >= len(m.items) {
			return "", false
		}
		c.submit(route{Place: Place{q.Chat, m.to.Thread, q.User}}, "press:"+q.ID, channel.Message{Text: m.items[i].Command})
		return "", true
	}
	return "", false
}
