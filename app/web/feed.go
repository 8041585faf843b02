package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/status"
)

const (
	// frameGap merges the changes of a stream.
	frameGap = 40 * time.Millisecond
	// quickFrames leave at once after a pause, which is enough for a command from its start to its end.
	quickFrames = 10
)

// frame is the app's state, with what the tab has not yet seen of its requests and of the chat that it shows.
type frame struct {
	Mode approval.Mode `json:"mode"` // of new chats
	// OtherModes counts the chats that are in another.
	OtherModes map[approval.Mode]int `json:"otherModes,omitempty"`
	Links      []status.Link         `json:"links,omitempty"`
	Chats      []chatView            `json:"chats,omitempty"`
	Limits     map[string]int64      `json:"limits"`
	Open       []string              `json:"open,omitempty"` // the ids of all open requests
	Requests   []requestView         `json:"requests,omitempty"`
	Sessions   []sessionView         `json:"sessions,omitzero"`  // while the tab shows the overview
	Unlisted   int                   `json:"unlisted,omitempty"` // the idle chats that Sessions leaves out
	Revision   uint64                `json:"revision,omitempty"` // of the view that the tab shows
	Chat       string                `json:"chat"`
	Shown      *shownChat            `json:"shown,omitempty"`
	Fresh      bool                  `json:"fresh,omitempty"` // Turns starts from nothing
	Order      []string              `json:"order,omitempty"`
	Turns      []turnView            `json:"turns,omitempty"`
}

type chatView struct {
	page.Chat
	State   status.ChatState `json:"state"`
	Project string           `json:"project,omitempty"`
}

type shownChat struct {
	projectView
	Mode      approval.Mode `json:"mode"`
	NoSandbox string        `json:"noSandbox,omitempty"`
	Unasked   string        `json:"unasked,omitempty"`
}

type turnView struct {
	page.Turn
	Parts []partView `json:"parts,omitempty"`
}

// partView is a changed part. Thinking holds only its new text, and Markdown is replaced by an edit.
type partView struct {
	page.Part
	edit
}

// feed keeps one tab up to date. It is a WebSocket because a browser allows a host only six streaming requests,
// and every "Details…" opens a tab. The tab sends the key of the chat that it shows, or a view's "name/subject", and each
// message gets a frame.
func (st *site) feed(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{Subprotocols: []string{"page"}}).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	leave := st.enter()
	defer leave()

	shown := make(chan string)
	go func() {
		defer cancel()
		conn.SetReadLimit(256)
		for {
			_, key, err := conn.ReadMessage()
			if err != nil {
				return
			}
			select {
			case shown <- string(key):
			case <-ctx.Done():
			}
		}
	}()

	bridge, chats := st.backend.Watch(ctx), st.chats.Watch(ctx)
	t, pace := tab{site: st, roster: st.backend.Roster()}, rate.NewLimiter(rate.Every(frameGap), quickFrames)
	for pace.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
			return
		case <-bridge:
		case <-chats:
		case place := <-shown:
			key, subject, _ := strings.Cut(place, "/")
			if t.subject = subject; key != t.chat {
				t.chat, t.revision, t.turns = key, 0, nil
			}
		}
		if conn.WriteJSON(t.next()) != nil {
			return
		}
	}
}

// tab remembers what one connection was sent.
type tab struct {
	*site
	roster   *chat.Roster
	requests []string
	chat     string
	subject  string // of a view
	revision uint64
	turns    map[string]map[int]*sentPart
}

type sentPart struct {
	bytes    int
	markdown markdown
}

func (t *tab) next() frame {
	snapshot, limits := t.backend.Snapshot(), t.chats.Limits()
	f := frame{
		Mode: snapshot.Mode, OtherModes: map[approval.Mode]int{}, Links: snapshot.Links, Chat: t.chat,
		Limits: map[string]int64{"count": int64(limits.Count), "file": limits.FileBytes, "total": limits.TotalBytes},
	}
	t.addChats(&f, snapshot)
	for _, r := range snapshot.Requests {
		f.Open = append(f.Open, r.ID)
		if !slices.Contains(t.requests, r.ID) {
			f.Requests = append(f.Requests, describe(r, snapshot.Chats))
		}
	}
	t.requests = f.Open
	if i := slices.IndexFunc(t.views, func(v View) bool { return v.Name == t.chat && v.Revision != nil }); i >= 0 {
		f.Revision = t.views[i].Revision()
	}
	t.addTurns(&f)
	return f
}

func (t *tab) addChats(f *frame, snapshot status.Snapshot) {
	listed, own := t.chats.Chats(), map[string]page.Chat{}
	var addresses []channel.Address
	for _, c := range listed {
		own[c.Key], addresses = c, append(addresses, c.Address())
	}
	all := slices.DeleteFunc(t.roster.Chats(snapshot.Chats, addresses), func(c status.Chat) bool {
		return c.Address.Channel == page.Name && own[c.Address.Key].Key == "" // it was removed
	})
	known := map[channel.Address]status.Chat{}
	for _, c := range all {
		if known[c.Address] = c; c.Mode != f.Mode {
			f.OtherModes[c.Mode]++
		}
	}
	for _, chat := range listed {
		c := known[chat.Address()]
		f.Chats = append(f.Chats, chatView{chat, c.State, projectOf(c)})
		if chat.Key == t.chat {
			f.Shown = &shownChat{t.project(projectOf(c)), c.Mode, c.NoSandbox, c.Unasked}
		}
	}
	if t.chat == overviewName {
		f.Sessions, f.Unlisted = t.sessions(all, own, snapshot.Requests, t.subject == "all")
	}
}

func (t *tab) addTurns(f *frame) {
	changes := t.chats.Changes(t.chat, t.revision)
	f.Fresh, f.Order = t.turns == nil, changes.Order
	kept := map[string]map[int]*sentPart{}
	for _, id := range changes.Order {
		kept[id] = t.turns[id]
	}
	t.revision, t.turns = changes.Revision, kept

	for _, turn := range changes.Turns {
		view := turnView{Turn: turn}
		if kept[turn.ID] != nil {
			view.Prompt, view.Attachments = "", nil
		} else {
			kept[turn.ID] = map[int]*sentPart{}
		}
		for _, part := range turn.Parts {
			if kept[turn.ID][part.Index] == nil {
				kept[turn.ID][part.Index] = &sentPart{}
			}
			view.Parts = append(view.Parts, kept[turn.ID][part.Index].advance(part))
		}
		f.Turns = append(f.Turns, view)
	}
}

func (sent *sentPart) advance(part page.Part) partView {
	view := partView{Part: part}
	switch part.Kind {
	case page.Text:
		view.Text, view.edit = "", sent.markdown.advance(part.Text)
	case page.Request:
		view.Title = approval.Visible(part.Title)
		if part.State != "" {
			view.State = approval.Verdict(part.State).Past()
		}
	case page.File:
		view.Title = approval.Visible(part.Title)
	case page.Tool:
		view.Input = approval.Visible(part.Input)
	case page.Thinking:
		view.Text, sent.bytes = part.Text[sent.bytes:], len(part.Text)
	}
	return view
}
