package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

const (
	// overviewName is what a tab follows, in place of a chat's key, while it shows the overview.
	overviewName = "overview"
	// maxIdleRows bounds the idle chats that the overview lists until all are asked for. Those at work are all listed.
	maxIdleRows = 200
	doingChars  = 200
)

// sessionView is a row of the overview: a chat, or an agent in a terminal.
type sessionView struct {
	projectView
	ID       string           `json:"id"`
	Key      string           `json:"key,omitempty"` // if it is one of the page's chats
	Terminal bool             `json:"terminal,omitempty"`
	Closed   bool             `json:"closed,omitempty"` // a terminal that is listed only for its changes
	Title    string           `json:"title,omitempty"`
	Agent    string           `json:"agent"`
	Place    string           `json:"place"`
	Mode     string           `json:"mode,omitempty"`
	State    status.ChatState `json:"state"`
	Doing    string           `json:"doing,omitempty"`
	Request  string           `json:"request,omitempty"` // the id of the oldest that it waits on
	Changes  string           `json:"changes,omitempty"`
	Queued   int              `json:"queued,omitempty"`
	Active   time.Time        `json:"active"`
}

type projectView struct {
	Project   string `json:"project,omitempty"`
	Untrusted bool   `json:"untrusted,omitempty"`
}

// projectOf is empty for a chat that works in its own folder, whose path tells a person nothing.
func projectOf(c status.Chat) string {
	if strings.Contains(c.Project, strings.TrimPrefix(c.ID, c.Address.Agent+"-")) {
		return ""
	}
	return c.Project
}

func (st *site) project(dir string) projectView {
	return projectView{dir, dir != "" && !st.backend.Trusted(dir)}
}

func (st *site) sessions(chats []status.Chat, own map[string]page.Chat, requests []approval.Request, all bool) (_ []sessionView, unlisted int) {
	rows, idle, projects := []sessionView{}, 0, map[string]projectView{}
	for _, c := range chats {
		if !all && !c.Busy() {
			if idle++; idle > maxIdleRows {
				continue
			}
		}
		dir := projectOf(c)
		if _, judged := projects[dir]; !judged {
			projects[dir] = st.project(dir)
		}
		row := sessionView{
			projectView: projects[dir], ID: c.ID, Title: c.Title, Agent: c.Address.Agent, Place: cmp.Or(c.Address.Channel, "a former account"),
			Mode: string(c.Mode), State: c.State, Doing: c.Step, Queued: c.Queued, Active: c.Active, Changes: st.backend.LatestChanges(c.ID, c.Project),
		}
		if c.Address.Channel == page.Name {
			chat := own[c.Address.Key]
			row.Key, row.Title, row.Place = chat.Key, chat.Title, "this page"
			if row.Active.IsZero() {
				row.Active = chat.Active
			}
		}
		rows = append(rows, row.waitingOn(requests, func(r approval.Request) bool { return r.Chat == c.ID }))
	}
	for _, t := range st.backend.Terminals() {
		row := sessionView{
			projectView: projectView{Project: t.Project}, ID: t.ID, Terminal: true, Agent: t.Agent, Place: "terminal",
			Title: t.Title, Mode: t.Mode, State: t.State, Closed: t.Closed, Doing: t.News, Active: t.Active, Changes: st.backend.LatestChanges(t.ID, t.Project),
		}
		if !t.Closed || row.Changes != "" {
			rows = append(rows, row.waitingOn(requests, func(r approval.Request) bool { return r.Terminal == t.ID }))
		}
	}
	return rows, max(0, idle-maxIdleRows)
}

func (row sessionView) waitingOn(requests []approval.Request, its func(approval.Request) bool) sessionView {
	if i := slices.IndexFunc(requests, its); i >= 0 {
		r := requests[i]
		row.Request, row.Doing = r.ID, r.Title()+": "+r.Subject()
		if row.State == status.Working {
			row.State = status.Waiting
		}
	}
	row.Title, row.Doing = approval.Visible(row.Title), approval.Visible(render.Shorten(row.Doing, doingChars))
	return row
}
