package update

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"linco-tray/bridge/event"
)

// Usage is how to write a Request.
const Usage = "[check | list [--limit=N] | status | latest | VERSION [--force]]"

const (
	usualListed = 20
	maxListed   = 100
)

// Action is what a Request asks for.
type Action string

// The actions.
const (
	Check   Action = "check"
	List    Action = "list"
	Report  Action = "status"
	Install Action = "install"
)

// Request is one use of the update command.
type Request struct {
	Action  Action
	Version string // to install; empty is the latest
	Force   bool   // install even the version that is running
	Limit   int    // how many versions to list
}

// Parse reads what follows the command's name.
func Parse(text string) (Request, error) {
	r := Request{Action: Check, Limit: usualListed}
	var words []string
	// Phones turn two hyphens into a dash.
	fields := strings.Fields(strings.NewReplacer("—", "--", "=", " ").Replace(text))
	for i := 0; i < len(fields); i++ {
		switch strings.ToLower(fields[i]) {
		case "--force":
			r.Force = true
		case "--limit":
			i++
			n, err := strconv.Atoi(strings.Join(fields[i:min(i+1, len(fields))], ""))
			if err != nil || n < 1 {
				return r, fmt.Errorf("`--limit` needs a number from 1 to %d.", maxListed)
			}
			r.Limit = min(n, maxListed)
		default:
			words = append(words, fields[i])
		}
	}
	if len(words) == 2 && strings.EqualFold(words[0], "install") {
		words = words[1:]
	}
	word := strings.Join(words, " ")
	switch strings.ToLower(word) {
	case "", "check", "current":
	case "list", "versions":
		r.Action = List
	case "status":
		r.Action = Report
	case "latest", "install":
		r.Action = Install
	default:
		r.Action, r.Version = Install, word
		if word[0] == 'v' || word[0] == 'V' {
			r.Version = word[1:]
		}
		if !valid(r.Version) {
			return Request{}, fmt.Errorf("That is neither an action nor a version such as 1.2.3. Give one of `%s`.", Usage)
		}
	}
	return r, nil
}

// Answer is what came of a Request.
type Answer struct {
	Text    string         // for people
	Data    map[string]any // of a Request that changes nothing, as `linco-tray update --json` prints it
	Install event.Update   // of any other
	// Newer is the latest version, if a check found it to be newer than this copy.
	Newer string
}

// Look answers a Request that changes nothing. command is how the reader calls it, such as "/update".
func (u Updater) Look(ctx context.Context, r Request, command string) (Answer, error) {
	a := Answer{Data: map[string]any{"action": r.Action, "currentVersion": u.Version}}
	if r.Action == Report {
		a.Text, a.Data["status"] = "This is version "+u.Version+". No update has been tried.", nil
		if s, ok := u.Status(); ok {
			s.Asker, s.Told = nil, false
			a.Text, a.Data["status"] = "This is version "+u.Version+". "+s.String(), s
		}
		return a, nil
	}
	if !u.CanCheck() {
		return a, u.Declines()
	}
	c, err := u.Source.catalog(ctx)
	if err != nil {
		return a, err
	}
	all := c.newestFirst()
	listed := all[:min(len(all), r.Limit)]
	a.Text = fmt.Sprintf("This is version %s, and there is nothing newer.", u.Version)
	if compare(c.Tags.Latest, u.Version) > 0 {
		how := "`" + command + " latest` installs it."
		if err := u.Declines(); err != nil {
			how = err.Error()
		}
		a.Newer, a.Text = c.Tags.Latest, fmt.Sprintf("This is version %s, and %s is available. %s", u.Version, c.Tags.Latest, how)
	}
	if r.Action == List {
		a.Text += fmt.Sprintf("\n\nVersions (%d of %d): %s", len(listed), len(all), strings.Join(listed, ", "))
	}
	a.Data["packageName"], a.Data["latestVersion"], a.Data["updateAvailable"] = u.Source.Package, c.Tags.Latest, a.Newer != ""
	a.Data["totalVersions"], a.Data["returnedCount"], a.Data["versions"] = len(all), len(listed), listed
	return a, nil
}
