package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"linco-tray/app/doctor"
	"linco-tray/app/languages"
	"linco-tray/app/trust"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/policy"
)

// The exit codes of a query, beside 0 and the 1 of every failure.
const (
	exitNo        exitCode = 2 // there are diagnostics, or nothing was found
	exitUnsure    exitCode = 3 // the answer may be incomplete
	exitUntrusted exitCode = 4
)

type toolArguments = map[string]any

// query is one run of an lsp command.
type query struct {
	call
	link          *languages.Link
	here, project string // real paths
	json          bool
}

func lspCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "lsp", Short: "Ask the language servers about this project, or manage them", Args: arguments(0, 0)}
	project := cmd.PersistentFlags().String("project", "", "the project's `folder` (default: the repository that you are in, or else this folder)")
	add := func(use, short string, least, most int, run func(query) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: arguments(least, most), RunE: querying(project, run)}
		cmd.AddCommand(sub)
		return sub
	}
	withJSON := func(sub *cobra.Command) *cobra.Command {
		sub.Flags().Bool("json", false, "print the tool's result")
		return sub
	}

	flags := withJSON(add("diagnostics [PATH...]", "List the errors and warnings in files or folders", 0, anyNumber, diagnostics)).Flags()
	flags.String("severity", "", "only error, warning, information or hint")
	flags.StringSlice("server", nil, "only the server with this `id`")

	const location = " FILE[:LINE[:COLUMN]] [SYMBOL]"
	withJSON(add("definition"+location, "Show where a symbol is defined", 1, 2, places("definition", "definitions")))
	withJSON(add("references"+location, "List the uses of a symbol", 1, 2, places("references", "references"))).
		Flags().Bool("declaration", false, "also list the declaration")
	withJSON(add("implementations"+location, "List what implements an interface or its method", 1, 2, places("implementations", "implementations")))
	withJSON(add("callers"+location, "List the calls of a function", 1, 2, places("callers", "callers")))
	withJSON(add("hover"+location, "Show a symbol's type and documentation", 1, 2, hover))
	withJSON(add("symbols FILE [QUERY]", "Outline a file, or search its project by name", 1, 2, symbols)).
		Flags().Bool("workspace", false, "search the whole project that the file belongs to")
	withJSON(add("find NAME", "Find declarations by name", 1, 1, find)).Flags().Bool("body", false, "also show their source")

	cmd.RunE = withJSON(add("status", "Show which servers run, are ready or can be installed", 0, 0, lspStatus)).RunE
	add("policy", "Show the settings in force", 0, 0, manage)
	add("install ID", "Install a server", 1, 1, manage)
	add("warmup ID", "Start a server that is at hand, in the running app", 1, 1, warmup)
	add("audit", "List the latest installations", 0, 0, manage)
	return cmd
}

func querying(project *string, run func(query) error) func(*cobra.Command, []string) error {
	return untimed(func(c call) (err error) {
		q := query{call: c}
		q.json, _ = c.cmd.Flags().GetBool("json")
		if q.here, err = realFolder("."); err != nil {
			return err
		}
		if q.project, err = realFolder(cmp.Or(*project, projectOf(c.home, q.here))); err != nil {
			return err
		}
		q.link = languages.NewLink(c.home, q.project, "", c.cmd.ErrOrStderr())
		defer q.link.Close()
		return q.failed(run(q))
	})
}

// failed gives a fault its exit code and, for a script, its JSON.
func (q query) failed(err error) error {
	known, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	if q.json {
		_ = q.sayJSON(map[string]any{"error": map[string]any{"code": known.Code, "hint": known.Hint}}) // the exit code tells too
	}
	if known.Code != fault.Untrusted {
		return errors.New(known.Sentence())
	}
	q.warn("The project here is %s, and language servers can run its code (%s). Name another with --project or, if you trust this one, run: linco-tray trust %s",
		q.project, known.Code, q.relative("."))
	return exitUntrusted
}

func realFolder(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("Cannot tell which folder this is: %w. Change to one that exists.", err)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder. Name the project's folder.", dir)
	}
	return disk.Real(path), nil
}

// projectOf returns the top of the repository around a folder, unless only the folder is or can be trusted.
func projectOf(home, here string) string {
	top, found := disk.Nearest("", here, ".git")
	if !found {
		return here
	}
	store, _ := trust.Open(home) // a broken record trusts nothing
	if _, err := trust.Resolve(top); err != nil || store.Trusted(here) && !store.Trusted(top) {
		return here
	}
	return top
}

func (q query) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(q.here, path)
}

func (q query) tool(name string, arguments toolArguments) (gjson.Result, error) {
	data, err := json.Marshal(arguments)
	if err == nil {
		data, err = q.link.Tool(q.ctx, "lsp_"+name, data)
	}
	return gjson.ParseBytes(data), err
}

func diagnostics(q query) error {
	var paths []string
	for _, arg := range q.args {
		paths = append(paths, q.absolute(arg))
	}
	if paths == nil && disk.Within(q.project, q.here) {
		paths = []string{q.here}
	}
	arguments := toolArguments{"paths": paths}
	if severity, _ := q.cmd.Flags().GetString("severity"); severity != "" {
		arguments["severity"] = strings.ToLower(severity)
	}
	if servers, _ := q.cmd.Flags().GetStringSlice("server"); len(servers) > 0 {
		arguments["servers"] = servers
	}
	result, err := q.tool("diagnostics", arguments)
	if err != nil {
		return err
	}
	q.show(result, q.showDiagnostics)
	switch {
	case result.Get("clean").Bool():
		return nil
	case result.Get("total").Int() > 0:
		return exitNo
	default:
		return exitUnsure
	}
}

// location reads FILE[:LINE[:COLUMN]] [SYMBOL]. Columns count from 1 here, as in editors and compilers.
func (q query) location() (toolArguments, error) {
	parts := regexp.MustCompile(`(?s)^(.*?)(?::(\d{1,7})(?::(\d{1,7}))?:?)?$`).FindStringSubmatch(q.args[0])
	arguments := toolArguments{"filePath": q.absolute(parts[1])}
	if line, err := strconv.Atoi(parts[2]); err == nil {
		arguments["line"] = line
	}
	column, _ := strconv.Atoi(parts[3])
	switch {
	case len(q.args) == 2 && parts[3] == "":
		arguments["symbol"] = q.args[1]
	case len(q.args) == 1 && column > 0:
		arguments["character"] = column - 1
	default:
		return nil, usageError(q.cmd, "Give either a line and a column, which count from 1, or a symbol's name.")
	}
	return arguments, nil
}

// places runs a tool that lists locations, page after page until it has them all.
func places(tool, key string) func(query) error {
	return func(q query) error {
		arguments, err := q.location()
		if err != nil {
			return err
		}
		if also, _ := q.cmd.Flags().GetBool("declaration"); also {
			arguments["includeDeclaration"] = true
		}
		whole, all := map[string]any{}, []any{}
		for more := true; more; {
			arguments["offset"] = len(all)
			result, err := q.tool(tool, arguments)
			if err != nil {
				return err
			}
			fields, _ := result.Value().(map[string]any)
			page, _ := fields[key].([]any)
			maps.Copy(whole, fields)
			all = append(all, page...)
			more = len(page) > 0 && len(all) < int(result.Get("total").Int())
		}
		whole[key] = all
		delete(whole, "truncated")
		var data strings.Builder
		enc := json.NewEncoder(&data)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(whole); err != nil {
			return err
		}
		result := gjson.Parse(data.String())
		q.show(result, func(r gjson.Result) { q.showPlaces(r.Get(key)) })
		return q.outcome(result, len(all) > 0)
	}
}

func hover(q query) error {
	arguments, err := q.location()
	if err != nil {
		return err
	}
	result, err := q.tool("hover", arguments)
	if err != nil {
		return err
	}
	text := result.Get("hover").Str
	q.show(result, func(gjson.Result) { q.sayLines(text) })
	return q.outcome(result, text != "")
}

func symbols(q query) error {
	arguments := toolArguments{"filePath": q.absolute(q.args[0]), "query": strings.Join(q.args[1:], "")}
	if all, _ := q.cmd.Flags().GetBool("workspace"); all {
		arguments["scope"] = "workspace"
	}
	return q.listSymbols(arguments)
}

func find(q query) error {
	body, _ := q.cmd.Flags().GetBool("body")
	return q.listSymbols(toolArguments{"query": q.args[0], "includeBody": body})
}

func (q query) listSymbols(arguments toolArguments) error {
	result, err := q.tool("symbols", arguments)
	if err != nil {
		return err
	}
	q.show(result, q.showSymbols)
	return q.outcome(result, result.Get("total").Int() > 0)
}

func (q query) outcome(result gjson.Result, found bool) error {
	switch {
	case result.Get("unconfirmed").Exists():
		q.warn("This may be incomplete. %s", result.Get("unconfirmed").Str)
		return exitUnsure
	case result.Get("truncated").Bool():
		q.warn("These are the first of %d. Give more of a name.", result.Get("total").Int())
		return exitUnsure
	case !found:
		q.warn("Nothing was found.")
		return exitNo
	}
	return nil
}

func lspStatus(q query) error {
	if !q.json {
		return q.command("status")
	}
	result, err := q.tool("status", toolArguments{})
	if err == nil {
		q.show(result, nil)
	}
	return err
}

func manage(q query) error { return q.command(append([]string{q.cmd.Name()}, q.args...)...) }

func warmup(q query) error {
	_, absent := q.status()
	err := manage(q)
	if err == nil && absent != nil {
		q.warn("It stops with this command, because linco-tray is not running. `linco-tray start --daemon` keeps servers warm.")
	}
	return err
}

func (q query) command(words ...string) error {
	text, err := q.link.Do(q.ctx, languages.Request{Op: languages.Command, Args: words})
	q.sayLines(text)
	return err
}

// lspChecks has a line for the doctor if the language servers have a settings file.
func lspChecks(home string) []doctor.Check {
	file := filepath.Join(home, policy.GlobalFile)
	if problem := policy.Load(home).Problem; problem != "" {
		return []doctor.Check{{Name: "language servers", Result: doctor.Failed, Detail: problem, Fix: "Correct or delete " + file + "."}}
	}
	if !disk.Exists(file) {
		return nil
	}
	return []doctor.Check{{Name: "language servers", Result: doctor.OK, Detail: file}}
}
