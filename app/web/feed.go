package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/page"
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
	Mode     approval.Mode    `json:"mode"`
	Links    []status.Link    `json:"links,omitempty"`
	Chats    []chatView       `json:"chats,omitempty"`
	Limits   map[string]int64 `json:"limits"`
	Open     []string         `json:"open,omitempty"` // the ids of all open requests
	Requests []requestView    `json:"requests,omitempty"`
	Chat     string           `json:"chat"`
	ChatMode approval.Mode    `json:"chatMode,omitempty"`
	Fresh    bool             `json:"fresh,omitempty"` // Turns starts from nothing
	Order    []string         `json:"order,omitempty"`
	Turns    []turnView       `json:"turns,omitempty"`
}

type chatView struct {
	page.Chat
	// The rest is known only while the bridge has the chat in memory.
	Project string           `json:"project,omitempty"`
	State   status.ChatState `json:"state,omitempty"`
	Unasked string           `json:"unasked,omitempty"`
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
// and every "Details…" opens a tab. The tab sends the key of the chat that it shows, and each message gets a frame.
func (st *site) feed(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{Subprotocols: []string{"page"}}).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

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
	t, pace := tab{site: st}, rate.NewLimiter(rate.Every(frameGap), quickFrames)
	for pace.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
			return
		case <-bridge:
		case <-chats:
		case key := <-shown:
			if key != t.chat {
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
	requests []string
	chat     string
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
		Mode: snapshot.Mode, Links: snapshot.Links, Chat: t.chat,
		Limits: map[string]int64{"count": int64(limits.Count), "file": limits.FileBytes, "total": limits.TotalBytes},
	}
	live := map[string]status.Chat{} // the page's, by key
	for _, c := range snapshot.Chats {
		if c.Address.Channel == page.Name {
			live[c.Address.Key] = c
		}
	}
	for _, c := range t.chats.Chats() {
		f.Chats = append(f.Chats, chatView{c, live[c.Key].Project, live[c.Key].State, live[c.Key].Unasked})
		if c.Key == t.chat {
			f.ChatMode = t.backend.ChatMode(c.Address())
		}
	}
	for _, r := range snapshot.Requests {
		f.Open = append(f.Open, r.ID)
		if !slices.Contains(t.requests, r.ID) {
			f.Requests = append(f.Requests, describe(r, snapshot.Chats))
		}
	}
	t.requests = f.Open
	t.addTurns(&f)
	return f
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
	case page.Request, page.File:
		view.Title = approval.Visible(part.Title)
	case page.Tool:
		view.Input = approval.Visible(part.Input)
	case page.Thinking:
		view.Text, sent.bytes = part.Text[sent.bytes:], len(part.Text)
	}
	return view
}
