package hooks

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/paths"
)

// Status describes an agent's hook.
type Status struct {
	Installed bool
	Command
	// Problem says why the hook cannot work, and Note what else to know. Each names the next step.
	Problem, Note string
}

// Status reads the agent's settings. home is the home of the app that the hook should reach.
func (a Agent) Status(home string) (Status, error) {
	f, err := a.read()
	if err != nil {
		return Status{}, err
	}
	entries := entries(f.root)
	if len(entries) == 0 {
		return Status{}, nil
	}
	s := Status{Installed: true, Command: entries[0].Command}
	again := fmt.Sprintf("Run `linco-tray hooks install %s` again.", a.Name)
	missing := func(event string) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return e.event == event })
	}
	if i := slices.IndexFunc(a.events, missing); i >= 0 {
		s.Problem = fmt.Sprintf("The hook for %s is missing. %s", a.events[i], again)
	}
	for _, e := range entries {
		if _, err := exec.LookPath(e.Program); err != nil {
			s.Problem = fmt.Sprintf("The hook runs %s, which is no longer there. %s", e.Program, again)
		}
	}
	self, _ := os.Executable()
	switch {
	case s.Problem != "":
	case a.offSwitch != "" && f.root.Member(a.offSwitch).JSON().Bool():
		s.Problem = fmt.Sprintf("%s in %s turns the hook off. Remove that setting.", a.offSwitch, a.File())
	case !a.canRead(f.original):
		s.Problem = fmt.Sprintf("%s reads only strict JSON, so it ignores all of %s. Remove the comments, trailing commas and byte order mark from it.", a.Label, a.File())
	case s.Home != "" && !paths.SameFile(s.Home, home):
		s.Note = fmt.Sprintf("The hook reaches the linco-tray whose home is %s. To change that: %s", s.Home, again)
	case !paths.SameFile(s.Program, self):
		s.Note = fmt.Sprintf("The hook runs another copy of the program, %s. To change that: %s", s.Program, again)
	case slices.ContainsFunc(progressEvents, missing):
		s.Note = "The overview cannot show or stop all of its work, because some hooks are missing. " + again
	case a.ReviewsHooks && !a.everTrusted():
		s.Note = TrustNote
	}
	return s, nil
}

func (a Agent) canRead(text string) bool {
	if a.takesBOM {
		return json.Valid([]byte(strings.TrimPrefix(text, jsonedit.BOM)))
	}
	return json.Valid([]byte(text))
}

// TrustNote tells what Codex needs after each change of the hook.
const TrustNote = "Codex runs a new or changed hook only once you trust it. Start `codex`, and do so under \"Hooks need review\"."

// everTrusted reports whether Codex has a note on a hook like ours. Only Codex can tell whether it is on this very one.
func (a Agent) everTrusted() bool {
	config, _ := os.ReadFile(filepath.Join(a.Dir(), "config.toml"))
	return strings.Contains(string(config), a.file+":permission_request:")
}
