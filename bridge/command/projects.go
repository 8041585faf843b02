package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
)

const (
	maxProjects = 20
	// maxOffered is how many projects fit under an answer.
	maxOffered = 5
)

func planCd(call Call) Plan {
	switch call.Text {
	case "":
		return Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
			return offerFolders(t, whereItWorks(call.Chat), call.Chat.Projects(ctx)), nil
		}}
	case "-":
		return WhenIdle(call, goBack)
	}
	// People type a path with spaces without quoting it.
	path := call.Text
	if words, err := split(path); err == nil && len(words) == 1 {
		path = words[0]
	}
	return planMove(call, path)
}

func planMove(call Call, typed string) Plan {
	return WhenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		c, saved := call.Chat, call.Chat.Saved()
		dir, err := folder(c, typed)
		if err != nil && !strings.ContainsAny(typed, `/\`) {
			switch matches := named(c.AllProjects(ctx), typed); len(matches) {
			case 0:
				err = fmt.Errorf("No known project is named %s. Give its full path, or pick one with `/cd`.", render.InlineCode(render.Shorten(typed, 100)))
			case 1:
				dir, err = matches[0], nil
			default:
				return offerFolders(t, "Several projects fit, so nothing was changed. Pick one:", matches), nil
			}
		}
		switch real := paths.Real(dir); {
		case err != nil:
			return "", err
		case dir == saved.Workspace && !saved.Damaged:
			return whereItWorks(c), nil
		case saved.Conversation != "" && !t.Channel().FreshStart:
			return "", locked(t, "works in "+place(c, saved.Workspace))
		case paths.NearTop(real):
			return "", fmt.Errorf("%s is too near the top of the disk to be a project. Choose a folder inside it.", render.InlineCode(real))
		}
		if err := enter(ctx, t, "/cd", event.Saved{Dir: dir}); err != nil {
			return "", err
		}
		if saved.Conversation != "" {
			return whereItWorks(c) + " The next message starts a new conversation there.", nil
		}
		return whereItWorks(c), nil
	})
}

// named picks the folders that have this name or, failing that, hold it in theirs. Letter case does not count.
func named(dirs []string, name string) []string {
	for _, fits := range []func(base, name string) bool{strings.EqualFold, strings.Contains} {
		matches := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
			return !fits(strings.ToLower(filepath.Base(dir)), strings.ToLower(name))
		})
		if len(matches) > 0 {
			return matches
		}
	}
	return nil
}

func goBack(ctx context.Context, t *chat.Turn) (string, error) {
	saved := t.Chat().Saved()
	to := event.Saved{Dir: saved.Previous.Dir, ID: saved.Previous.Conversation, Title: saved.Previous.Title}
	if to.ID == "" || to.ID == saved.Conversation || !t.Channel().FreshStart {
		return "", errors.New("This chat has no other conversation to go back to. `/sessions` lists the saved ones.")
	}
	if err := enter(ctx, t, "/cd -", to); err != nil {
		return "", err
	}
	return continues(t.Chat(), to), nil
}

func whereItWorks(c *chat.Chat) string {
	dir := c.Saved().Workspace
	if isScratch(c, dir) {
		return "This chat has no project, and works in a scratch folder. `/cd NAME` chooses a project."
	}
	return "The project folder is " + render.InlineCode(dir) + "."
}

func offerFolders(t *chat.Turn, heading string, dirs []string) string {
	if len(dirs) == 0 {
		return heading
	}
	return offer(t, "project", heading, folderChoices(t.Chat(), dirs[:min(len(dirs), maxProjects)]))
}

// folderChoices labels each folder with its name, and where two share one, with its parent's too.
func folderChoices(c *chat.Chat, dirs []string) []event.Choice {
	var choices []event.Choice
	for _, dir := range dirs {
		label := filepath.Base(dir)
		if slices.ContainsFunc(dirs, func(other string) bool { return other != dir && filepath.Base(other) == label }) {
			label = filepath.Join(filepath.Base(filepath.Dir(dir)), label)
		}
		choices = append(choices, event.Choice{Label: label, Value: dir, Command: "/cd " + quote(dir), Current: dir == c.Saved().Workspace})
	}
	return choices
}

// OfferProjects is a chat.Hook. It offers the recent projects under a chat's first answer, if that came from its
// scratch folder and the chat can still move.
func OfferProjects(_ context.Context, t *chat.Turn, dir string) func(context.Context) {
	c := t.Chat()
	if !t.Channel().FreshStart || !isScratch(c, dir) || c.Saved().Usage.Turns > 0 {
		return nil
	}
	return func(ctx context.Context) {
		if dirs := c.Projects(ctx); len(dirs) > 0 {
			t.Note(whereItWorks(c))
			for _, choice := range folderChoices(c, dirs[:min(len(dirs), maxOffered)]) {
				t.Offer(choice.Label, choice.Command)
			}
		}
	}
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
