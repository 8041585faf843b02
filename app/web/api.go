package web

import (
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/page"
)

const (
	// maxText bounds a message's text and any JSON request.
	maxText = 4 << 20
	// maxProjects is how many a new chat offers.
	maxProjects = 6
)

func here() approval.Origin { return approval.Origin{Local: true, Via: page.Name} }

func (st *site) routes() http.Handler {
	api := http.NewServeMux()
	api.Handle("POST /api/hello", JSON(st.hello))
	api.HandleFunc("GET /api/feed", st.feed)
	api.Handle("POST /api/requests/{id}", JSON(st.answer))
	api.Handle("POST /api/mode", JSON(st.setMode))
	api.Handle("POST /api/chats", JSON(st.createChat))
	api.HandleFunc("POST /api/chats/{key}/messages", func(w http.ResponseWriter, r *http.Request) { respond(w, nil, st.receive(r)) })
	api.HandleFunc("POST /api/chats/{key}/stop", func(w http.ResponseWriter, r *http.Request) {
		respond(w, nil, st.chats.Stop(r.PathValue("key")))
	})
	api.Handle("POST /api/chats/{key}/remove", JSON(st.removeChat))
	api.Handle("POST /api/commands", JSON(st.commands))
	api.Handle("POST /api/projects", JSON(func(r *http.Request, in struct{ Agent string }) (any, error) {
		dirs := st.backend.Projects(r.Context(), in.Agent)
		return append([]string{}, dirs[:min(len(dirs), maxProjects)]...), nil
	}))
	api.Handle("POST /api/stop", JSON(func(_ *http.Request, in struct{ ID string }) (any, error) {
		st.backend.StopChat(in.ID)
		st.backend.StopTerminal(in.ID)
		return nil, nil
	}))
	api.Handle("POST /api/trust", JSON(func(_ *http.Request, in struct{ Folder string }) (any, error) {
		return nil, st.backend.Trust(in.Folder, here())
	}))
	api.Handle("POST /api/audit", JSON(st.searchAudit))
	api.Handle("POST /api/files/{id}", JSON(st.offerFile))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", st.home)
	mux.HandleFunc("GET /{mistyped}", sendHome)
	mux.HandleFunc("GET /static/{name}", func(w http.ResponseWriter, r *http.Request) {
		content, err := static.ReadFile("static/" + r.PathValue("name"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		serveAsset(w, r, content)
	})
	mux.Handle("POST /pair", JSON(st.pair))
	mux.Handle("POST /prove", JSON(st.prove))
	mux.HandleFunc("GET /download/{ticket}", st.download)
	mux.Handle("/api/", st.signedIn(api))
	for _, v := range st.views {
		prefix := "/api/views/" + v.Name
		api.Handle(prefix+"/", http.StripPrefix(prefix, v.API))
		mux.HandleFunc("GET /views/"+v.Name+".js", func(w http.ResponseWriter, r *http.Request) { serveAsset(w, r, v.Module) })
	}
	return st.guard(mux)
}

// sendHome accepts a link that has lost a character on its way from a terminal, most often its question mark.
func sendHome(w http.ResponseWriter, r *http.Request) {
	to := "/"
	if _, token, found := strings.Cut(r.PathValue("mistyped"), "token="); found {
		to += "?token=" + url.QueryEscape(token)
	}
	http.Redirect(w, r, to, http.StatusSeeOther)
}

// serveAsset names the types itself, because the Windows registry often calls a script plain text.
func serveAsset(w http.ResponseWriter, r *http.Request, content []byte) {
	types := map[string]string{".js": "text/javascript", ".css": "text/css"}
	w.Header().Set("Content-Type", types[path.Ext(r.URL.Path)])
	_, _ = w.Write(content)
}

// JSON makes a handler for the page's `call` function. The error's text is shown to the person.
func JSON[In any](handle func(*http.Request, In) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxText)).Decode(&in); err != nil {
			respond(w, nil, fmt.Errorf("The request could not be read: %w", err))
			return
		}
		out, err := handle(r, in)
		respond(w, out, err)
	})
}

func respond(w http.ResponseWriter, out any, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(out) // fails only if the tab has gone
}

func (st *site) hello(*http.Request, struct{}) (any, error) {
	agents := []map[string]string{}
	for _, a := range st.backend.Agents() {
		agents = append(agents, map[string]string{"name": a.Name, "label": a.Label})
	}
	return map[string]any{"agents": agents, "views": append([]View{}, st.views...)}, nil
}

func (st *site) answer(r *http.Request, a approval.Answer) (any, error) {
	if !a.Allowed() && a.Verdict != approval.Deny {
		return nil, fmt.Errorf("%q is not an answer.", a.Verdict)
	}
	a.Origin = here()
	return nil, st.backend.Answer(r.PathValue("id"), a)
}

// setMode sets one chat's mode or, with no chat, that of all.
func (st *site) setMode(_ *http.Request, in struct{ Chat, Mode string }) (any, error) {
	mode, err := approval.ParseMode(in.Mode)
	if err != nil {
		return nil, err
	}
	if in.Chat == "" {
		return nil, st.backend.SetMode(mode, here())
	}
	chat, err := st.chats.Find(in.Chat)
	if err != nil {
		return nil, err
	}
	return nil, st.backend.SetChatMode(chat.Address(), mode, here())
}

func (st *site) createChat(_ *http.Request, in struct{ Agent string }) (any, error) {
	if !slices.ContainsFunc(st.backend.Agents(), func(a agent.Info) bool { return a.Name == in.Agent }) {
		return nil, fmt.Errorf("The agent %q is not installed. Choose another.", in.Agent)
	}
	return st.chats.Create(in.Agent)
}

func (st *site) removeChat(r *http.Request, _ struct{}) (any, error) {
	chat, err := st.chats.Find(r.PathValue("key"))
	if err != nil {
		return nil, err
	}
	defer st.backend.Remove(chat.Address())
	return nil, st.chats.Remove(chat.Key)
}

func (st *site) commands(_ *http.Request, in struct{ Chat, Agent string }) (any, error) {
	chat, err := st.chats.Find(in.Chat)
	if err != nil {
		chat = page.Chat{Agent: in.Agent} // it has not begun
	}
	list := []map[string]string{}
	for _, c := range st.backend.Commands(chat.Address()) {
		list = append(list, map[string]string{"command": c.Command, "usage": c.Label, "about": c.Description})
	}
	return list, nil
}

// receive takes a message as a multipart form: any parts named "file", then the text.
// The text comes last because the reader cannot tell a form that ends from one that is cut between two parts.
func (st *site) receive(r *http.Request) error {
	id, err := uuid.Parse(r.URL.Query().Get("id"))
	if err != nil {
		return fmt.Errorf("The message needs an id: %w", err)
	}
	form, err := r.MultipartReader()
	if err != nil {
		return fmt.Errorf("The message could not be read: %w", err)
	}
	draft, err := st.chats.Compose(r.PathValue("key"))
	if err != nil {
		return err
	}
	defer draft.Discard()
	part, err := form.NextPart()
	for ; err == nil && part.FormName() == "file"; part, err = form.NextPart() {
		if err := draft.Attach(part.FileName(), part.Header.Get("Content-Type"), part); err != nil {
			return err
		}
	}
	var text []byte
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(part, maxText+1))
	}
	switch {
	case err != nil:
		return fmt.Errorf("The message did not arrive whole: %w", err)
	case len(text) > maxText:
		return fmt.Errorf("The text is over %d MiB. Attach it as a file.", maxText>>20)
	}
	return draft.Send(id.String(), string(text))
}

// offerFile returns a one-time address for a file, since a download cannot carry the pass.
// The address is empty once the file is no longer held, and the page must ask for it again.
func (st *site) offerFile(r *http.Request, _ struct{}) (any, error) {
	id := r.PathValue("id")
	if !st.chats.Files.Holds(id) {
		return "", nil
	}
	return "/download/" + st.tickets.issue(forDownload, id), nil
}

func (st *site) download(w http.ResponseWriter, r *http.Request) {
	id, _ := st.tickets.redeem(forDownload, r.PathValue("ticket"))
	file, ok := st.chats.Files.Take(id)
	if !ok {
		http.Error(w, "This download is over. Click the file in the chat again.", http.StatusGone)
		return
	}
	defer file.Content.Close()
	// Whatever the file is, it must never run on our origin.
	h := w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	h.Set("Content-Length", strconv.FormatInt(file.Size, 10))
	_, _ = io.Copy(w, io.NewSectionReader(file.Content, 0, file.Size)) // a short body shows as a failed download
}
