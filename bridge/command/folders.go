package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
)

func locked(t *chat.Turn, what string) error {
	next := "Start a new chat"
	if t.Channel().FreshStart {
		next = "Send `/new` first"
	}
	return fmt.Errorf("This chat's conversation has begun, and %s. %s to change that.", what, next)
}

// folder turns a typed path into an existing folder. An empty path is the chat's project.
func folder(c *chat.Chat, path string) (string, error) {
	roots := c.Roots()
	if path == "" {
		return roots.Project, nil
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		path = roots.UserHome + rest
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(roots.Project, path)
	}
	if path = filepath.Clean(path); paths.Foreign(path, roots.Project) {
		return "", fmt.Errorf("%s is a network or device path. Give the share a drive letter on the computer, and use that.", render.InlineCode(render.Shorten(path, 500)))
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("There is no folder %s on the computer. Give its full path, or pick one with `/cd`.", render.InlineCode(render.Shorten(path, 500)))
	}
	return path, nil
}

// enter moves a chat to a folder and to a conversation there, if one is named. Every change of folder comes this way.
func enter(ctx context.Context, t *chat.Turn, command string, to event.Saved) error {
	if to.Dir != "" && to.Dir != t.Chat().Saved().Workspace {
		if err := mayEnter(ctx, t, command, to.Dir); err != nil {
			return err
		}
	}
	if t.Chat().Saved().Conversation != "" && t.Channel().FreshStart {
		offerWayBack(t)
	}
	return t.Bind(to.Dir, to.ID, cmp.Or(to.Title, to.FirstMessage))
}

func offerWayBack(t *chat.Turn) {
	t.Note("`/cd -` goes back to the conversation before.")
	t.Offer("Go back", "/cd -")
}

// place words a folder for a sentence. The path of a chat's own folder would tell a person nothing.
func place(c *chat.Chat, dir string) string {
	if isScratch(c, dir) {
		return "a scratch folder"
	}
	return render.InlineCode(dir)
}

func isScratch(c *chat.Chat, dir string) bool {
	return paths.Inside(dir, c.Roots().LincoHome) && filepath.Base(dir) == paths.Workspace
}

// mayEnter asks before a chat works in a folder that is no ordinary project, since an agent reads its project unasked.
func mayEnter(ctx context.Context, t *chat.Turn, command, dir string) error {
	c := t.Chat()
	roots, real := c.Roots(), paths.Real(dir)
	homes := []string{roots.LincoHome}
	for _, own := range roots.Own {
		homes = append(homes, filepath.Dir(own))
	}
	r := approval.Request{Tool: command, Paths: []string{real}, Detail: "Let the agent work in this folder, and read it without asking?"}
	switch {
	case paths.Inside(real, roots.Runtime):
		return nil
	case command != "/cd" && paths.Inside(real, roots.LincoHome) && !danger.AppState(real, roots.LincoHome):
		return nil // the conversation began in another chat's own folder
	case slices.ContainsFunc(homes, func(home string) bool { return paths.Inside(real, home) }):
		return errors.New("That is linco-tray's own folder, which holds its credentials. Choose a project folder.")
	case slices.ContainsFunc(homes, func(home string) bool { return paths.Inside(home, real) }):
		// In yolo the agent can read them from anywhere.
		r.Dangers, r.LocalOnly = []string{"holds linco-tray's own credentials"}, c.Mode() != approval.Yolo
	case c.Trusted(real):
		return nil
	case paths.Inside(roots.UserHome, real):
		r.Dangers = []string{"holds the whole home folder"}
	case paths.NearTop(real):
		r.Dangers = []string{"is near the top of the disk"}
	case danger.Path(real) != "":
		r.Dangers = []string{danger.Path(real)}
	case slices.ContainsFunc(paths.Parts(real), func(name string) bool { return name[0] == '.' }):
		r.Dangers = []string{"a hidden folder"}
	case slices.ContainsFunc([]string{"/etc", "/proc", "/sys", "/dev", "/boot", "/run", "/var/lib", "/var/log", os.Getenv("SystemRoot")},
		func(system string) bool { return paths.Inside(real, system) }) && !paths.Inside(real, "/run/media"):
		r.Dangers = []string{"a system folder"}
	default:
		return nil
	}
	return t.Confirm(ctx, "cd "+real, r)
}
