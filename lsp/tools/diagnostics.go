package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// maxListed bounds the side lists of a batch, so that they leave room for its findings.
const maxListed = 20

func severities() []string { return []string{"error", "warning", "information", "hint"} }

type finding struct {
	Line         int    `json:"line"`
	Character    int    `json:"character"`
	EndLine      int    `json:"endLine"`
	EndCharacter int    `json:"endCharacter"`
	Severity     int    `json:"severity"`
	Code         any    `json:"code,omitempty"`
	Message      string `json:"message"`
	Source       string `json:"source,omitempty"`
	ServerID     string `json:"serverId"`

	path string
}

// A check is one server's look at one file.
type check struct {
	path     string
	route    *policy.Route
	findings []finding
	total    int
	doubt    string
	err      error
}

type failure struct {
	ServerID string     `json:"serverId"`
	Paths    []string   `json:"paths"`
	Files    int        `json:"files"`
	Code     fault.Code `json:"code"`
	Hint     string     `json:"hint"`
}

func (c *call) diagnostics(ctx context.Context) (any, error) {
	if c.FilePath != "" && c.Paths != nil {
		return nil, fault.New(fault.InvalidInput, "Give filePath or paths, not both.")
	}
	if c.FilePath == "" || c.Servers != nil || c.FileLimit != 0 {
		return c.batch(ctx)
	}
	path, err := disk.Resolve(c.Workspace, c.FilePath)
	if err != nil {
		return nil, err
	}
	routes, err := c.Choose(ctx, path, catalog.Diagnostics)
	if err != nil {
		return nil, err
	}
	var checks []*check
	for _, route := range routes {
		checks = append(checks, &check{path: path, route: route})
	}
	// What a linter says is no answer while the main server has failed.
	if c.run(ctx, checks); checks[0].err != nil {
		return nil, checks[0].err
	}
	findings, total, verdict := c.sum(checks)
	return page("diagnostics", findings, total, verdict), ctx.Err()
}

// run makes the checks, all those of one server in one turn with it.
func (c *call) run(ctx context.Context, checks []*check) {
	var targets []pool.Target
	queues := map[pool.Key][]*check{}
	for _, ch := range checks {
		var target pool.Target
		if target, ch.err = c.Obtain(ctx, ch.route, filepath.Dir(ch.path)); ch.err == nil {
			k := target.Key()
			if queues[k] = append(queues[k], ch); len(queues[k]) == 1 {
				targets = append(targets, target)
			}
		}
	}
	for _, target := range targets {
		queue, doubt := queues[target.Key()], c.doubt(ctx, target.Route)
		err := c.Pool.Use(ctx, target, func(s *server.Server) error {
			for ; len(queue) > 0; queue = queue[1:] {
				doc, report, err := s.Diagnose(ctx, queue[0].path)
				if queue[0].err = err; err == nil {
					c.record(queue[0], doc.Text, report, doubt)
				} else if !fault.Is(err, fault.InvalidFile) && !server.Unchecked(err) {
					return err // the rest would fail too, each after a long wait
				}
				s.Docs.Trim()
			}
			return nil
		})
		for _, ch := range queue {
			ch.err = err
		}
	}
}

func (c *call) doubt(ctx context.Context, route policy.Route) string {
	if route.Helper != "" {
		if _, err := c.Runner.LookPath(ctx, route.Helper); err != nil {
			return "It checks very little without " + route.Helper + ". Install that."
		}
	}
	return ""
}

func (c *call) record(ch *check, text protocol.Text, report *server.Report, doubt string) {
	wanted := 1 + slices.Index(severities(), c.Severity)
	ch.doubt = cmp.Or(report.Doubt, doubt)
	for severity, count := range report.Counts {
		if wanted == 0 || severity == wanted {
			ch.total += count
		}
	}
	for _, d := range report.Findings {
		if (wanted == 0 || d.Severity == wanted) && len(ch.findings) < c.Limit {
			start, end := text.Plain(d.Range.Start), text.Plain(d.Range.End)
			f := finding{
				Line: start.Line + 1, Character: start.Character, EndLine: end.Line + 1, EndCharacter: end.Character, Severity: d.Severity,
				Message: c.Scrub.Line(d.Message, 500), Source: c.Scrub.Line(d.Source, 40), ServerID: ch.route.ID, path: ch.path,
			}
			if number := new(int64); json.Unmarshal(d.Code, &number) == nil && number != nil {
				f.Code = *number
			} else if code := strings.Trim(string(d.Code), `"`); code != "" && code != "null" {
				f.Code = c.Scrub.Line(code, 80)
			}
			ch.findings = append(ch.findings, f)
		}
	}
}

// sum returns the gravest findings, the number of all, and the fields that say how far the checks can be believed.
func (c *call) sum(checks []*check) (findings []finding, total int, verdict protocol.Object) {
	var failures []*failure
	doubts := map[string]string{}
	for _, ch := range checks {
		findings, total = append(findings, ch.findings...), total+ch.total
		if ch.doubt != "" {
			doubts[ch.route.ID] = ch.doubt
		}
		if ch.err == nil {
			continue
		}
		cause := fault.Public(ch.err)
		i := slices.IndexFunc(failures, func(f *failure) bool { return f.ServerID == ch.route.ID && f.Code == cause.Code })
		if i < 0 {
			i, failures = len(failures), append(failures, &failure{ServerID: ch.route.ID, Code: cause.Code, Hint: cause.Hint})
		}
		failures[i].Files++
		failures[i].Paths = first(append(failures[i].Paths, c.Name(ch.path)), 5)
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(a.Severity, b.Severity) })
	verdict = protocol.Object{"clean": total == 0 && len(doubts) == 0 && len(failures) == 0}
	if len(doubts) > 0 {
		verdict["unconfirmed"] = doubts
	}
	if len(failures) > 0 {
		verdict["failures"] = first(failures, maxListed/2)
	}
	return first(findings, c.Limit), total, verdict
}

func (c *call) batch(ctx context.Context) (any, error) {
	names := c.Paths
	if names == nil {
		names = []string{cmp.Or(c.FilePath, ".")}
	}
	if slices.ContainsFunc(c.Servers, func(id string) bool { return c.Policy.Route(id) == nil }) {
		return nil, fault.New(fault.InvalidInput, "No server has such an id. lsp_status lists them.")
	}
	var checks []*check
	routes := map[string][]*policy.Route{}
	found, err := disk.Search{Workspace: c.Workspace, Exclude: c.Policy.Exclude, Limit: cmp.Or(c.FileLimit, 100), Supported: func(path string) bool {
		routes[path], _ = c.Choose(ctx, path, catalog.Diagnostics, c.Servers...)
		return routes[path] != nil
	}}.Run(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, path := range found.Files {
		for _, route := range routes[path] {
			checks = append(checks, &check{path: path, route: route})
		}
	}
	c.run(ctx, checks)
	findings, total, result := c.sum(checks)

	checked, used := map[string]bool{}, map[string]bool{}
	for _, ch := range checks {
		if ch.err == nil {
			checked[ch.path], used[ch.route.ID] = true, true
		}
	}
	// An excluded folder is left out by design. Anything else that was left out may hold errors.
	rank := func(o disk.Omission) int {
		if o.Reason == "directory_excluded" {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(found.Omissions, func(a, b disk.Omission) int { return cmp.Compare(rank(a), rank(b)) })
	if len(checked) == 0 || found.Truncated || len(found.Omissions) > 0 && rank(found.Omissions[0]) == 0 {
		result["clean"] = false
	}
	omissions := append([]disk.Omission{}, first(found.Omissions, maxListed)...)
	for i := range omissions {
		omissions[i].Path = fault.Cut(omissions[i].Path, 160)
	}
	if len(omissions) < len(found.Omissions) {
		result["omissionsTotal"] = len(found.Omissions)
	}
	if result["failures"] == nil {
		result["failures"] = []failure{}
	}
	result["filesScanned"], result["filesChecked"], result["omissions"], result["total"] = found.Scanned, len(checked), omissions, total
	result["serversUsed"] = append([]string{}, slices.Sorted(maps.Keys(used))...)
	return fit(len(findings), func(n int) any {
		result["files"], result["truncated"] = c.byFile(findings[:n]), found.Truncated || n < total
		return result
	}), ctx.Err()
}

type fileFindings struct {
	Path    string            `json:"path"`
	Servers []*serverFindings `json:"servers"`
}

type serverFindings struct {
	ServerID    string    `json:"serverId"`
	Diagnostics []finding `json:"diagnostics"`
}

// byFile groups findings. A file without any is not listed.
func (c *call) byFile(findings []finding) []*fileFindings {
	files := []*fileFindings{}
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.ServerID, b.ServerID))
	})
	var file *fileFindings
	var group *serverFindings
	for _, f := range sorted {
		if file == nil || file.Path != c.Name(f.path) {
			file, group = &fileFindings{Path: c.Name(f.path)}, nil
			files = append(files, file)
		}
		if group == nil || group.ServerID != f.ServerID {
			group = &serverFindings{ServerID: f.ServerID}
			file.Servers = append(file.Servers, group)
		}
		group.Diagnostics = append(group.Diagnostics, f)
	}
	return files
}
