package codex

import (
	"cmp"
	"context"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/event"
)

// projectScan is how many recent threads are asked for their folder.
const projectScan = 500

func (a *codex) ResumeArgs(id string) []string { return []string{"codex", "resume", id} }

// threads lists threads, newest first. Codex leaves out those of sub-agents, and by default those of other providers.
func (s *server) threads(ctx context.Context, filter object, limit int) ([]gjson.Result, error) {
	filter["sortKey"], filter["modelProviders"] = "updated_at", []string{}
	filter["sourceKinds"] = []string{"cli", "vscode", "exec", "appServer"}
	return s.list(ctx, "thread/list", filter, max(limit, 1))
}

// looseIDs are the threads that the desktop app began outside any project. Only its own state file says which.
func (s *server) looseIDs() []string {
	data, _ := os.ReadFile(filepath.Join(s.home, ".codex-global-state.json"))
	return wire.Strings(gjson.GetBytes(data, "[projectless-thread-ids,electron-persisted-atom-state.projectless-thread-ids]|@flatten"))
}

func (a *codex) Projects(ctx context.Context) ([]event.Project, error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer srv.Close()
	named, err := srv.list(ctx, "project/list", object{}, projectScan)
	if err != nil {
		return nil, err
	}
	threads, err := srv.threads(ctx, object{}, projectScan)
	if err != nil {
		return nil, err
	}
	var projects []event.Project
	add := func(p event.Project) {
		if i := slices.IndexFunc(projects, func(q event.Project) bool { return q.Path == p.Path }); i < 0 {
			projects = append(projects, p)
		} else if p.Updated.After(projects[i].Updated) {
			projects[i].Updated = p.Updated
		}
	}
	for _, p := range named {
		for _, root := range wire.Strings(p.Get("roots.#.path")) {
			add(event.Project{Path: root, Source: "codex-state", ID: p.Get("id").Str, Label: p.Get("name").Str, Updated: seconds(p.Get("updatedAt"))})
		}
	}
	loose := srv.looseIDs()
	for _, t := range threads {
		if !slices.Contains(loose, t.Get("id").Str) {
			add(event.Project{Path: t.Get("cwd").Str, Source: "codex-session", Updated: seconds(t.Get("updatedAt"))})
		}
	}
	slices.SortStableFunc(projects, func(a, b event.Project) int { return b.Updated.Compare(a.Updated) })
	return projects, nil
}

func (a *codex) Conversations(ctx context.Context, dir string, limit int) ([]event.Saved, error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer srv.Close()
	real, _ := filepath.EvalSymlinks(dir)
	return srv.conversations(ctx, object{"cwd": []string{dir, cmp.Or(real, dir)}}, limit)
}

func (a *codex) LooseConversations(ctx context.Context, limit int) ([]event.Saved, error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer srv.Close()
	// In batches, to keep each filter small.
	ids := srv.looseIDs()
	slices.Sort(ids)
	var all []event.Saved
	for batch := range slices.Chunk(slices.Compact(ids), 100) {
		saved, err := srv.conversations(ctx, object{"includedThreadIds": batch}, limit)
		if err != nil {
			return nil, err
		}
		all = append(all, saved...)
	}
	slices.SortStableFunc(all, func(a, b event.Saved) int { return b.Updated.Compare(a.Updated) })
	return all[:min(limit, len(all))], nil
}

func (s *server) conversations(ctx context.Context, filter object, limit int) ([]event.Saved, error) {
	threads, err := s.threads(ctx, filter, limit)
	saved := make([]event.Saved, len(threads))
	for i, t := range threads {
		saved[i] = s.saved(ctx, t)
	}
	return saved, err
}

func (s *server) saved(ctx context.Context, thread gjson.Result) event.Saved {
	first := typed(thread.Get("preview").Str)
	saved := event.Saved{
		ID: thread.Get("id").Str, Dir: thread.Get("cwd").Str, Transcript: thread.Get("path").Str,
		Title: cmp.Or(thread.Get("name").Str, first), FirstMessage: first, Updated: seconds(thread.Get("updatedAt")),
	}
	// A thread that cannot be read is still worth listing.
	if last, _ := s.rounds(ctx, saved.ID, 1, false); len(last) > 0 {
		saved.LastMessage = last[0].User.Text
	}
	return saved
}

func (s *server) read(ctx context.Context, id string) (gjson.Result, error) {
	reply, err := s.call(ctx, "thread/read", object{"threadId": id})
	return reply.Get("thread"), gone(err)
}

func (a *codex) Find(ctx context.Context, _, id string) (event.Saved, error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return event.Saved{}, err
	}
	defer srv.Close()
	thread, err := srv.read(ctx, id)
	if err != nil {
		return event.Saved{}, err
	}
	return srv.saved(ctx, thread), nil
}

func (a *codex) History(ctx context.Context, _, id string, limit int, thinking bool) (event.History, error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return event.History{}, err
	}
	defer srv.Close()
	thread, err := srv.read(ctx, id)
	if err != nil {
		return event.History{}, err
	}
	history := event.History{Dir: thread.Get("cwd").Str}
	if info, err := os.Stat(thread.Get("path").Str); err == nil {
		history.SourceBytes = info.Size()
	}
	history.Rounds, err = srv.rounds(ctx, id, limit, thinking)
	return history, err
}

// rounds returns a thread's last rounds, oldest first. Turns without a person's message, such as compactions, are not rounds.
func (s *server) rounds(ctx context.Context, id string, limit int, thinking bool) ([]event.Round, error) {
	params := object{"threadId": id, "itemsView": "summary", "limit": max(limit, 1)}
	if thinking {
		params["itemsView"], params["limit"] = "full", 1 // a whole turn holds all its commands' output
	}
	var rounds []event.Round
	whole, err := s.pages(ctx, "thread/turns/list", params, func(turn gjson.Result) bool {
		if r := round(turn, thinking); r.User.Text != "" || len(r.User.Files) > 0 {
			rounds = append(rounds, r)
		}
		return len(rounds) < limit
	})
	slices.Reverse(rounds)
	for i := 0; whole && i < len(rounds); i++ {
		rounds[i].Ordinal = i + 1
	}
	return rounds, err
}

func round(turn gjson.Result, thinking bool) event.Round {
	id := fnv.New32a()
	id.Write([]byte(turn.Get("id").Str))
	r := event.Round{Offset: int64(id.Sum32()) + 1}
	for _, item := range turn.Get("items").Array() {
		when := seconds(turn.Get("startedAt"))
		if ms := item.Get("completedAtMs").Int(); ms != 0 {
			when = time.UnixMilli(ms)
		}
		switch item.Get("type").Str {
		case "userMessage":
			if r.User.Text == "" && r.User.Files == nil {
				r.User = event.Utterance{Text: typed(wire.Text(item.Get("content"))), Time: when, Files: inlineImages(item.Get("content"))}
			}
		case "agentMessage", "plan":
			if thinking && r.Assistant.Text != "" {
				r.Thinking = append(r.Thinking, event.Thought{Text: r.Assistant.Text, Time: r.Assistant.Time, Progress: true})
			}
			var p directiveFilter
			r.Assistant = event.Utterance{Text: strings.TrimSpace(p.next(item.Get("text").Str) + p.end()), Time: when}
		case "reasoning":
			if text := strings.Join(wire.Strings(item.Get("summary")), "\n\n"); thinking && text != "" {
				r.Thinking = append(r.Thinking, event.Thought{Text: text, Time: when})
			}
		}
	}
	slices.SortStableFunc(r.Thinking, func(a, b event.Thought) int { return a.Time.Compare(b.Time) })
	return r
}

// inlineImages returns the images that the transcript itself holds. Those that it only names are files, for /get to judge.
func inlineImages(content gjson.Result) []event.Inline {
	var files []event.Inline
	for _, url := range wire.Strings(content.Get(`#(type=="image")#.url`)) {
		if mime, data, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,"); ok {
			files = append(files, event.Inline{Name: "image." + filepath.Base(mime), MIME: mime, Base64: data})
		}
	}
	return files
}

// typed strips what editors put before a person's message, and what linco-connect put after it.
func typed(text string) string {
	if _, request, ok := strings.Cut(text, "## My request for Codex:\n"); ok {
		text = request
	}
	for _, hint := range []string{"System note: You are running inside Linco Connect", "System note: The user is asking to send or deliver a file"} {
		text, _, _ = strings.Cut(text, hint)
	}
	return strings.TrimSpace(text)
}

func seconds(unix gjson.Result) time.Time {
	if unix.Int() == 0 {
		return time.Time{}
	}
	return time.Unix(unix.Int(), 0)
}
