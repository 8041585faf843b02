package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/approval"
	"linco-tray/lsp/fault"
)

// show prints a tool's result, as it is for a script and through readable for a person.
func (q query) show(result gjson.Result, readable func(gjson.Result)) {
	if q.json {
		_ = q.sayJSON(json.RawMessage(result.Raw)) // it was JSON already
	} else {
		readable(result)
	}
}

// warn is say for standard error, so that standard output holds only results.
func (q query) warn(format string, args ...any) {
	q.cmd.PrintErrln(strings.ReplaceAll(approval.Visible(fmt.Sprintf(format, args...)), "\n", `\n`))
}

func (q query) sayLines(text string) {
	for line := range strings.Lines(text) {
		q.say("%s", strings.TrimRight(line, "\r\n"))
	}
}

// relative turns a path in a result into one that works from the current folder.
func (q query) relative(path string) string {
	rel, err := filepath.Rel(q.here, filepath.Join(q.project, path))
	if err != nil || strings.HasPrefix(path, "<") {
		return path
	}
	return rel
}

func position(path string, item gjson.Result) string {
	return fmt.Sprintf("%s:%d:%d", path, item.Get("line").Int(), item.Get("character").Int()+1)
}

// nameOf looks up one of the protocol's numbers, which count from 1.
func nameOf(number gjson.Result, names string) string {
	if list, n := strings.Fields(names), int(number.Int()); n >= 1 && n <= len(list) {
		return list[n-1]
	}
	return number.Raw
}

func (q query) showDiagnostics(result gjson.Result) {
	shown := 0
	for _, file := range result.Get("files").Array() {
		for _, d := range file.Get("servers.#.diagnostics|@flatten").Array() {
			shown++
			q.say("%s: %s: %s [%s]", position(q.relative(file.Get("path").Str), d), nameOf(d.Get("severity"), "error warning information hint"),
				d.Get("message").Str, strings.TrimSpace(d.Get("serverId").Str+" "+d.Get("code").String()))
		}
	}
	for _, f := range result.Get("failures").Array() {
		why := fault.Error{Code: fault.Code(f.Get("code").Str), Hint: f.Get("hint").Str}
		q.warn("%s did not check %s. %s", f.Get("serverId").Str, plural(f.Get("files").Int(), "file"), why.Sentence())
	}
	for _, o := range result.Get(`omissions.#(reason!="directory_excluded")#`).Array() {
		q.warn("%s was not checked: %s", q.relative(o.Get("path").Str), strings.ReplaceAll(o.Get("reason").Str, "_", " "))
	}
	result.Get("unconfirmed").ForEach(func(server, why gjson.Result) bool {
		q.warn("The answer of %s is not confirmed. %s", server.Str, why.Str)
		return true
	})
	total, checked := result.Get("total").Int(), plural(result.Get("filesChecked").Int(), "file")
	switch {
	case result.Get("clean").Bool():
		q.warn("No problems in %s.", checked)
	case total > 0:
		q.warn("%s in %s.", plural(total, "problem"), checked)
	case result.Get("filesChecked").Int() == 0:
		q.warn("No file was checked. Name a source file, or see `linco-tray lsp status` for the servers.")
	default:
		q.warn("No problems in the %s checked, but the check is not complete.", checked)
	}
	if result.Get("truncated").Bool() {
		q.warn("There are more files or problems than one check takes (%d shown). Name a smaller folder.", shown)
	}
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (q query) showPlaces(list gjson.Result) {
	for _, p := range list.Array() {
		text := p.Get("text").Str
		if caller := p.Get("caller").Str; caller != "" {
			text = "in " + caller + ": " + text
		}
		q.say("%s", strings.TrimSuffix(position(q.pathOf(p), p)+": "+text, ": "))
	}
}

func (q query) showSymbols(result gjson.Result) {
	for _, s := range result.Get("symbols").Array() {
		path, name := q.args[0], s.Get("name").Str
		if s.Get("path").Exists() {
			path = q.pathOf(s)
		}
		if container := s.Get("container").Str; container != "" {
			name += " in " + container
		}
		q.say("%s: %s %s", position(path, s), s.Get("kind").Str, name)
		q.sayLines(s.Get("body").Str)
	}
}

// pathOf names a result's file. A dependency's outside the workspace goes by its path in its package.
func (q query) pathOf(item gjson.Result) string {
	path := item.Get("path").Str
	if inPackage := item.Get("packagePath").Str; inPackage != "" && path == "<external>" {
		return path + "/" + inPackage
	}
	return q.relative(path)
}
