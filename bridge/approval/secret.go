package approval

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/danger"
)

// Secrets finds the files that no chat is shown, for an agent that works in dir.
func (b *Broker) Secrets(dir string) danger.Secrets { return secretsIn(dir, b.homes) }

func secretsIn(dir string, homes []string) danger.Secrets {
	user, _ := os.UserHomeDir() // without it, a file below ~ is still judged by its name
	return danger.Secrets{Dir: dir, Home: user, Own: homes}
}

// conceal marks a request that quotes a file of credentials.
func (r *Request) conceal(secrets danger.Secrets) {
	use, isJSON := secrets.Arguments(r.Detail)
	// Agents put a title before a tool's arguments, or a reason after them.
	if at := strings.Index("\n"+r.Detail, "\n{"); !isJSON && at >= 0 {
		use, _ = secrets.Arguments(gjson.Get("["+r.Detail[at:], "0").Raw)
	}
	files := slices.DeleteFunc(slices.Clone(r.Paths), func(path string) bool { return !secrets.File(path) })
	switch {
	case r.Command != "":
		use = secrets.Input(r.Command)
	case len(files) > 0:
		use = danger.Use{Files: files, Quotes: use.Quotes || r.Diff != "" || r.Detail != "" && !isJSON}
	}
	if !use.Quotes {
		return
	}
	for i, file := range use.Files {
		use.Files[i] = filepath.Base(file)
	}
	r.Secret, r.quoted = true, strings.Join(slices.Compact(use.Files), ", ")
	// An edit can change only the files that it names. A command that cannot be read could do anything.
	r.LocalOnly = r.LocalOnly || r.Command != "" || len(r.Paths) == 0
}

// ForRemote returns the request as it may leave this computer.
func (r Request) ForRemote() Request {
	if r.Secret {
		if r.Command != "" {
			r.Paths = nil // they are words of the command
		}
		r.Command, r.Diff = "", ""
		r.Detail = "The rest is not shown here, because it could give away what " + r.quoted + " holds. " +
			"Read it at the computer: in the tray, or with `linco-tray approvals`."
	}
	return r
}
