package messenger

import (
	"slices"
	"strconv"
	"sync"

	"linco-tray/bridge/event"
)

// maxMenus is how many keyboards of choices and files keep working.
const maxMenus = 200

// menus are the keyboards that still work.
type menus struct {
	*bot
	mu   sync.Mutex
	live []*menu // oldest first
}

// menu is a keyboard whose buttons stand for commands.
type menu struct {
	tag     string
	to      route
	agent   string
	items   []event.Choice
	actions int      // how many of them come first, side by side
	picks   []string // the commands that settle it; none if it has only actions and files
	message *message // once it is shown; guarded by menus.mu
}

// add returns nil if there is nothing to offer.
func (ms *menus) add(to route, actions, choices []event.Choice, files []event.Reference) *menu {
	if len(actions)+len(choices)+len(files) == 0 {
		return nil
	}
	m := &menu{tag: newTag(), to: to, agent: ms.agentOf(to.Place), items: slices.Concat(actions, choices), actions: len(actions)}
	for _, choice := range choices {
		if name, _ := SplitCommand(choice.Command); !slices.Contains(m.picks, name) {
			m.picks = append(m.picks, name)
		}
	}
	for _, f := range files {
		m.items = append(m.items, event.Choice{Label: "📎 " + f.Name, Command: f.Command})
	}
	m.items = m.items[:min(len(m.items), ms.traits.room(0))]
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.live = AppendLatest(ms.live, m, maxMenus)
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

// place notes which message has a menu.
func (ms *menus) place(m *menu, shown *message) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m == nil {
		return
	}
	if m.message = shown; !slices.Contains(ms.live, m) { // it was settled on its way
		ms.withdraw(m)
	}
}

// settle withdraws the choices that a command has settled, whether it was pressed or typed.
func (ms *menus) settle(to route, command string) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.live = slices.DeleteFunc(ms.live, func(m *menu) bool {
		settled := ms.groups.key(m.to.Place) == ms.groups.key(to.Place) && slices.Contains(m.picks, command)
		if settled && m.message != nil {
			ms.withdraw(m)
		}
		return settled
	})
}

// withdraw takes a menu's buttons off its message, soon. The caller holds mu.
func (ms *menus) withdraw(m *menu) {
	shown := m.message
	if shown.priority = forTidying; !shown.moved() {
		ms.spawn(func() { ms.note("cannot remove buttons", shown.show(shown.shown.Text, nil)) })
	}
}

// find returns a chat's menu, unless it was for another agent.
func (ms *menus) find(in Place, tag string) *menu {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, m := range ms.live {
		if m.tag == tag && ms.groups.sameChat(m.to.Place, in) && m.agent == ms.agentOf(m.to.Place) {
			return m
		}
	}
	return nil
}
