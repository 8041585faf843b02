package telegram

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-telegram/bot/models"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

const (
	// maxButtons keeps a keyboard well within Telegram's 100 buttons and 10 kB. The text lists the rest.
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

type key = models.InlineKeyboardButton

func button(label, kind string, args ...string) key {
	label = strings.Join(strings.Fields(approval.Visible(label)), " ")
	return key{Text: cmp.Or(shorten(label, 60), "(no name)"), CallbackData: kind + ":" + strings.Join(args, ":")}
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
	picks   []string // the commands that settle it; none if it only has files
	message int      // guarded by Channel.mu
}

// newMenu returns nil if there is nothing to offer.
func (c *Channel) newMenu(to route, choices []event.Choice, files []event.Reference) *menu {
	if len(choices)+len(files) == 0 {
		return nil
	}
	m := &menu{tag: newTag(), to: to, agent: c.agentOf(to), items: choices}
	for _, choice := range choices {
		if name, _ := splitCommand(choice.Command); !slices.Contains(m.picks, name) {
			m.picks = append(m.picks, name)
		}
	}
	for _, f := range files {
		m.items = append(m.items, event.Choice{Label: "📎 " + f.Name, Command: f.Command})
	}
	m.items = m.items[:min(len(m.items), maxButtons)]
	c.mu.Lock()
	defer c.mu.Unlock()
	c.menus = append(slices.Delete(c.menus, 0, max(0, len(c.menus)+1-maxMenus)), m)
	return m
}

func (m *menu) buttons() (rows [][]key) {
	if m == nil {
		return nil
	}
	for i, item := range m.items {
		rows = append(rows, []key{button(ticked(item.Label, item.Current), menuButton, m.tag, strconv.Itoa(i))})
	}
	return rows
}

// placeMenu notes which message has a menu.
func (c *Channel) placeMenu(m *menu, message int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m == nil {
		return
	}
	if m.message = message; !slices.Contains(c.menus, m) { // it was settled on its way
		c.removeButtons(m.to, message)
	}
}

// closePickers withdraws the choices that a command has settled, whether it was pressed or typed. The caller holds mu.
func (c *Channel) closePickers(to route, command string) {
	c.menus = slices.DeleteFunc(c.menus, func(m *menu) bool {
		settled := m.to.key() == to.key() && slices.Contains(m.picks, command)
		if settled && m.message != 0 {
			c.removeButtons(m.to, m.message)
		}
		return settled
	})
}

// press takes a press on a button. A stranger's gets no answer at all.
func (c *Channel) press(ctx context.Context, q *press) {
	to := routeOf(&q.Message)
	if to.User = q.From.ID; !c.paired(to.User) || !c.admit(ctx, to) {
		return
	}
	toast, live := c.act(to, q)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !live {
		toast = "That button is out of date, so nothing was done."
		// A request's message is about to lose its buttons anyway. One with Stop may since have become the answer.
		if kind, args := parseButton(q.Data); c.cards[args[0]] == nil && kind != stopButton {
			c.removeButtons(to, to.Message)
		}
	}
	c.spawn(func() {
		// It fails for a press that waited while the app was off, and nothing depends on it.
		_ = c.api.call(c.ctx, "answerCallbackQuery", params{"callback_query_id": q.ID, "text": shorten(toast, maxToast), "show_alert": toast != ""}, nil)
	})
}

// act does what a button says. The text is for the person, if there is anything to explain.
func (c *Channel) act(to route, q *press) (text string, live bool) {
	kind, args := parseButton(q.Data)
	switch kind {
	case verdictButton, optionButton:
		k := c.openIn(to, args[0])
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
		if r == nil || r.to.Chat != to.Chat {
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
		if m == nil || m.to.Chat != to.Chat || m.agent != c.agentOf(m.to) || err != nil || i < 0 || i >= len(m.items) {
			return "", false
		}
		c.submit(route{Chat: m.to.Chat, Topic: m.to.Topic, User: to.User}, "press:"+q.ID, m.items[i].Command, nil)
		return "", true
	}
	return "", false
}
