package changes

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"linco-tray/app/web"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

// maxChats is how many of the latest chats the view offers.
const maxChats = 50

type viewRequest struct {
	Chat string // its id; empty is the latest that has changes
	Turn string // its id, or "all"; empty is the last
}

type viewReply struct {
	Chats []viewChat `json:"chats"`
	Chat  string     `json:"chat"`
	Turns []viewTurn `json:"turns"` // latest first
	Turn  string     `json:"turn"`
	Diff  *shown     `json:"diff"`
}

type viewChat struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Project string `json:"project"`
}

type viewTurn struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Files  int       `json:"files"`
	Undone bool      `json:"undone"`
}

// View is the page's screen of changes. chats lists every chat, latest first.
func (c *Changes) View(chats func() []status.Chat) web.View {
	api := http.NewServeMux()
	api.Handle("POST /show", web.JSON(func(r *http.Request, in viewRequest) (any, error) {
		out := viewReply{Chats: []viewChat{}, Turns: []viewTurn{}}
		var chosen status.Chat
		for _, chat := range chats() {
			if chat.ID == in.Chat || len(out.Chats) < maxChats && c.store.HasTurns(chat.ID, chat.Project) {
				out.Chats = append(out.Chats, viewChat{chat.ID, approval.Visible(chat.Title), chat.Project})
				if chat.ID == in.Chat || chosen.ID == "" {
					chosen = chat
				}
			}
		}
		if out.Chat = chosen.ID; chosen.ID == "" {
			return out, nil
		}
		turns, err := c.store.Turns(r.Context(), chosen.ID, chosen.Project)
		if err != nil || len(turns) == 0 {
			return out, err
		}
		for _, t := range slices.Backward(turns) {
			out.Turns = append(out.Turns, viewTurn{t.ID, t.Time, len(t.Changes) + len(t.Uncovered), !t.Undone.IsZero()})
		}
		last, what := turns[len(turns)-1], "all"
		if out.Turn = in.Turn; in.Turn == "" {
			out.Turn = last.ID
		}
		if out.Turn != "all" {
			what = "#" + out.Turn
		}
		report, err := c.collect(r.Context(), chosen.ID, last.Conversation, chosen.Project, what)
		if errors.Is(err, errNoChanges) {
			return out, nil
		} else if err != nil {
			return nil, err
		}
		report.limit(func(string) bool { return false }) // the page is at this computer
		out.Diff = new(report.show(r.Context()))
		return out, nil
	}))
	return web.View{Name: "changes", Label: "Changes", Icon: "file", Module: web.ChangesView, API: api, Revision: c.store.Revision}
}

// Latest words what a chat last changed in a folder. It is empty if that is nothing.
func (c *Changes) Latest(chat, dir string) string {
	key := [2]string{chat, dir}
	line, known := c.latest.Load(key)
	if !known {
		// Counting the lines of every chat of an earlier run would hold up the overview.
		if line = ""; c.store.HasTurns(chat, dir) {
			line = "Changes"
		}
		line, _ = c.latest.LoadOrStore(key, line)
	}
	return line.(string)
}
