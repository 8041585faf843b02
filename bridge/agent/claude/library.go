package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

const (
	// summaryBytes is how much of each end of a transcript is searched to describe it.
	summaryBytes = 1 << 20
	maxTitle     = 300
	// maxFolderName is where Claude Code cuts a project's folder name, and adds a hash.
	maxFolderName = 200
	// projectProbes is how many of a folder's transcripts are opened, at most, to learn whose it is.
	projectProbes = 50
)

func gone(id string) error {
	return fmt.Errorf("%s has no conversation %q: %w. List them with /sessions.", label, id, agent.ErrConversationGone)
}

func validID(id string) bool { return id != "" && plain(id, "-_") }

func (c *claude) ResumeArgs(id string) []string { return []string{c.program.Bin, "--resume", id} }

func (c *claude) projectsDir() string { return filepath.Join(c.configDir(), "projects") }

// folderName is the name under which Claude Code files a project. Several paths can share one.
func folderName(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if !alphanumeric(rune(unit)) {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	return string(name)
}

// namesOf returns a project's path as given and, if that differs, as Claude Code sees it.
func namesOf(dir string) []string {
	dir = filepath.Clean(dir)
	return slices.Compact([]string{dir, paths.Real(dir)})
}

// folders returns the folders that may hold a project's transcripts.
func (c *claude) folders(dir string) []string {
	var folders []string
	for _, path := range namesOf(dir) {
		name := folderName(path)
		if len(name) <= maxFolderName {
			folders = append(folders, filepath.Join(c.projectsDir(), name))
			continue
		}
		all, _ := c.allFolders()
		folders = append(folders, slices.DeleteFunc(all, func(f string) bool { return !strings.HasPrefix(filepath.Base(f), name[:maxFolderName]) })...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// worktreeFolders returns the folders to which transcripts move while Claude Code works in a worktree of the project.
func (c *claude) worktreeFolders(dir string) (folders []string) {
	worktrees := filepath.Join(dir, ".claude", "worktrees")
	entries, _ := os.ReadDir(worktrees)
	for _, entry := range entries {
		folders = append(folders, c.folders(filepath.Join(worktrees, entry.Name()))...)
	}
	return folders
}

func (c *claude) allFolders() ([]string, error) {
	entries, err := os.ReadDir(c.projectsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("The conversations of %s cannot be listed: %w. Check that folder's permissions.", label, err)
	}
	var folders []string
	for _, entry := range entries {
		folders = append(folders, filepath.Join(c.projectsDir(), entry.Name()))
	}
	return folders, nil
}

// openTranscript looks in the project's own folder first, and then in all.
func (c *claude) openTranscript(dir, id string) (*transcript, error) {
	if !validID(id) {
		return nil, gone(id)
	}
	search := func(folders []string) (*transcript, error) {
		for _, folder := range folders {
			path := filepath.Join(folder, id+".jsonl")
			if _, err := os.Stat(path); err == nil {
				t, err := openFile(path)
				if err != nil {
					err = fmt.Errorf("The conversation cannot be read: %w. Check that file.", err)
				}
				return t, err
			}
		}
		return nil, gone(id)
	}
	if t, err := search(c.folders(dir)); !errors.Is(err, agent.ErrConversationGone) {
		return t, err
	}
	all, err := c.allFolders()
	if err != nil {
		return nil, err
	}
	return search(all)
}

// newestFirst lists the transcripts in the folders.
func newestFirst(folders ...string) []string {
	var paths []string
	modified := map[string]time.Time{}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			// Earlier versions kept sub-agents' transcripts beside the others.
			if id, ok := strings.CutSuffix(entry.Name(), ".jsonl"); !ok || !validID(id) || strings.HasPrefix(id, "agent-") {
				continue
			}
			if info, err := entry.Info(); err == nil {
				path := filepath.Join(folder, entry.Name())
				paths, modified[path] = append(paths, path), info.ModTime()
			}
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return modified[b].Compare(modified[a]) })
	return paths
}

func (c *claude) Projects(ctx context.Context) ([]event.Project, error) {
	folders, err := c.allFolders()
	if err != nil {
		return nil, err
	}
	var projects []event.Project
	seen := map[string]bool{"": true}
	for _, folder := range folders {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		paths := newestFirst(folder)
		for _, path := range paths[:min(len(paths), projectProbes)] {
			t, err := openFile(path)
			if err != nil {
				continue
			}
			dir := t.start().Dir
			t.close()
			if !seen[dir] {
				seen[dir] = true
				projects = append(projects, event.Project{Path: dir, Source: "claude-session", Updated: t.modified})
			}
			// Names in other scripts all turn into dashes, so their projects share a folder.
			if dir != "" && !strings.ContainsFunc(dir, func(r rune) bool { return r > '~' }) {
				break
			}
		}
	}
	slices.SortStableFunc(projects, func(a, b event.Project) int { return b.Updated.Compare(a.Updated) })
	return projects, nil
}

func (c *claude) Conversations(ctx context.Context, dir string, limit int) ([]event.Saved, error) {
	var list []event.Saved
	ours := namesOf(dir)
	for _, path := range newestFirst(append(c.folders(dir), c.worktreeFolders(dir)...)...) {
		if len(list) >= limit || ctx.Err() != nil {
			break
		}
		t, err := openFile(path)
		if err != nil {
			continue
		}
		saved := t.start()
		namesake := !slices.Contains(ours, saved.Dir) && slices.ContainsFunc(ours, func(d string) bool { return folderName(d) == folderName(saved.Dir) })
		if saved.FirstMessage != "" && !namesake {
			list = append(list, t.describe(saved, dir))
		}
		t.close()
	}
	return list, ctx.Err()
}

func (c *claude) Find(_ context.Context, dir, id string) (event.Saved, error) {
	t, err := c.openTranscript(dir, id)
	if err != nil {
		return event.Saved{}, err
	}
	defer t.close()
	return t.describe(t.start(), dir), nil
}

// start reads the conversation's folder and first message.
func (t *transcript) start() event.Saved {
	var saved event.Saved
	var lastCommand string
	for r := range t.forward(summaryBytes) {
		if saved.Dir == "" {
			saved.Dir = strings.Clone(r.line.Get("cwd").Str)
		}
		switch {
		case saved.FirstMessage != "":
		case r.kind == prompt:
			saved.FirstMessage = summary(r.text)
		case r.kind == command:
			lastCommand = r.text
		case r.kind == response && lastCommand != "":
			saved.FirstMessage = summary(lastCommand)
		}
		if saved.Dir != "" && saved.FirstMessage != "" {
			break
		}
	}
	return saved
}

// describe completes what start found with the end of the conversation.
func (t *transcript) describe(saved event.Saved, dir string) event.Saved {
	saved.Transcript, saved.Updated, saved.Dir = t.file.Name(), t.modified, cmp.Or(saved.Dir, dir)
	saved.ID = strings.TrimSuffix(filepath.Base(saved.Transcript), ".jsonl")
	filedUnder := filepath.Base(filepath.Dir(saved.Transcript))
	for r := range t.backward(max(0, t.size-summaryBytes)) {
		// The transcript is filed under the folder that it has moved to, in which its latest messages were made.
		if folderName(saved.Dir) != filedUnder && folderName(r.line.Get("cwd").Str) == filedUnder {
			saved.Dir = strings.Clone(r.line.Get("cwd").Str)
		}
		if r.kind == title && saved.Title == "" {
			saved.Title = summary(r.text)
		} else if r.kind == prompt && saved.LastMessage == "" {
			saved.LastMessage = summary(r.text)
		}
		// Claude Code keeps a title within the last block of the file.
		if saved.LastMessage != "" && (saved.Title != "" || t.size-r.offset > block) {
			break
		}
	}
	saved.Title = cmp.Or(saved.Title, saved.FirstMessage)
	return saved
}

// summary makes one short line of a message.
func summary(text string) string {
	return cmp.Or(strings.Join(strings.Fields(clip(text, maxTitle)), " "), "(attachment)")
}
