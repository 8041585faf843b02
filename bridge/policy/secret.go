package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
)

// markSecret marks a request that quotes a file of credentials.
func markSecret(r *approval.Request, secrets danger.Secrets) {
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
	r.Secret, r.SecretFiles = true, strings.Join(slices.Compact(use.Files), ", ")
	// An edit can change only the files that it names. A command that cannot be read could do anything.
	r.LocalOnly = r.LocalOnly || r.Command != "" || len(r.Paths) == 0
}
