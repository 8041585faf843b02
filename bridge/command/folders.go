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

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

const maxProjects = 20

func planCd(call Call) Plan {
	if call.Text == "" {
		return Plan{Lane: chat.Inline, Run: pwd}
	}
	// People type a path with spaces without quoting it.
	path := call.Text
	if words, err := split(path); err == nil && len(words) == 1 {
		path = words[0]
	}
	return planMove(call, path)
}

func planMove(call Call, path string) Plan {
	return whenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		c := call.Chat
		saved := c.Saved()
		dir, err := folder(c, path)
		if err != nil {
			return "", err
		}
		if dir != saved.Workspace || saved.Damaged {
			if saved.Conversation != "" {
				return "", locked(t, "works in "+chat.Code(saved.Workspace))
			}
			if real := paths.Real(dir); paths.NearTop(real) {
				return "", fmt.Errorf("%s is too near the top of the disk to be a project. Choose a folder inside it.", chat.Code(real))
			}
			if err := enter(ctx, t, "/cd", event.Saved{Dir: dir}); err != nil {
				return "", err
			}
		}
		return pwd(ctx, t)
	})
}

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
		return "", fmt.Errorf("%s is a network or device path. Give the share a drive letter on the computer, and use that.", chat.Code(fmt.Sprintf("%.500s", path)))
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("There is no folder %s on the computer. Give its full path, or pick one with `/project`.", chat.Code(fmt.Sprintf("%.500s", path)))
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
	return t.Bind(to.Dir, to.ID, cmp.Or(to.Title, to.FirstMessage))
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
	case command == "/bind" && paths.Inside(real, roots.LincoHome) && !danger.AppState(real, roots.LincoHome):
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

func planProject(call Call) Plan {
	a, err := parse(call, "select=", "list")
	if path := cmp.Or(a.flags["select"], strings.Join(a.words, " ")); err == nil && path != "" {
		return planMove(call, path)
	}
	list := event.Projects{Current: call.Chat.Saved().Workspace}
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: "project", Data: list}}
	if err != nil {
		return plan.failing(err)
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
		all, err := as[agent.Library](t).Projects(ctx)
		if err != nil {
			return "", err
		}
		roots := call.Chat.Roots()
		var choices []event.Choice
		for _, p := range all {
			if len(choices) == maxProjects {
				break
			}
			if !paths.IsProject(p.Path, roots.UserHome, roots.LincoHome) || slices.ContainsFunc(choices, func(c event.Choice) bool { return c.Value == p.Path }) {
				continue
			}
			choice := event.Choice{
				Label: cmp.Or(p.Label, filepath.Base(p.Path)), Value: p.Path,
				Command: "/project --select " + quote(p.Path), Current: p.Path == roots.Project,
			}
			p.Label, choices = choice.Label, append(choices, choice)
			list.Items = append(list.Items, event.ListedProject{
				Project: p, Real: paths.Real(p.Path), Select: choice.Command, Sessions: "/sessions --project " + quote(p.Path),
			})
		}
		list.Current = roots.Project
		t.Send(event.Result{Command: "project", Data: list})
		if len(choices) == 0 {
			return "The agent has no projects on this computer yet. Choose a folder with `/cd PATH`.", nil
		}
		return offer(t, "project", "Projects, latest first:", choices), nil
	}
	return plan
}
