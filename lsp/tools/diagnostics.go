package tools

import (
	"cmp"
	"context"
	"encoding/json"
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

// A diagnosis is all the checks of one call.
type diagnosis struct {
	*call
	checks []*check
}

func (d *diagnosis) add(path string, routes []*policy.Route) {
	for _, route := range routes {
		d.checks = append(d.checks, &check{path: path, route: route})
	}
}

func diagnostics(ctx context.Context, c *call) (any, error) {
	if c.FilePath != "" && c.Paths != nil {
		return nil, fault.New(fault.InvalidInput, "Give filePath or paths, not both.")
	}
	if c.FilePath == "" || c.Servers != nil || c.FileLimit != 0 {
		return batch(ctx, c)
	}
	path, err := disk.Resolve(c.Workspace, c.FilePath)
	if err != nil {
		return nil, err
	}
	routes, err := c.Choose(ctx, path, catalog.Diagnostics)
	if err != nil {
		return nil, err
	}
	d := diagnosis{call: c}
	d.add(path, routes)
	// What a linter says is no answer while the main server has failed.
	if d.run(ctx); d.checks[0].err != nil {
		return nil, d.checks[0].err
	}
	findings, total, verdict := d.sum()
	return page("diagnostics", findings, total, verdict), ctx.Err()
}

// run makes the checks, all those of one server in one turn with it.
func (d *diagnosis) run(ctx context.Context) {
	var targets []pool.Target
	queues := map[pool.Key][]*check{}
	for _, ch := range d.checks {
		var target pool.Target
		if target, ch.err = d.Obtain(ctx, ch.route, filepath.Dir(ch.path)); ch.err == nil {
			k := target.Key()
			if queues[k] = append(queues[k], ch); len(queues[k]) == 1 {
				targets = append(targets, target)
			}
		}
	}
	for _, target := range targets {
		queue, doubt := queues[target.Key()], d.doubt(ctx, target.Route)
		err := d.Pool.Use(ctx, target, func(s *server.Server) error {
			for ; len(queue) > 0; queue = queue[1:] {
				doc, report, err := s.Diagnose(ctx, queue[0].path)
				if queue[0].err = err; err == nil {
					d.record(queue[0], doc.Text, report, doubt)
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

func (d *diagnosis) doubt(ctx context.Context, route policy.Route) string {
	if route.Helper != "" {
		if _, err := d.Runner.LookPath(ctx, route.Helper); err != nil {
			return "It checks very little without " + route.Helper + ". Install that."
		}
	}
	return ""
}

func (d *diagnosis) record(ch *check, text protocol.Text, report *server.Report, doubt string) {
	wanted := 1 + slices.Index(severities(), d.Severity)
	ch.doubt = cmp.Or(report.Doubt, doubt)
	for severity, count := range report.Counts {
		if wanted == 0 || severity == wanted {
			ch.total += count
		}
	}
	for _, found := range report.Findings {
		if (wanted == 0 || found.Severity == wanted) && len(ch.findings) < d.Limit {
			start, end := text.Plain(found.Range.Start), text.Plain(found.Range.End)
			f := finding{
				Line: start.Line + 1, Character: start.Character, EndLine: end.Line + 1, EndCharacter: end.Character, Severity: found.Severity,
				Message: d.Scrub.Line(found.Message, 500), Source: d.Scrub.Line(found.Source, 40), ServerID: ch.route.ID, path: ch.path,
			}
			if number := new(int64); json.Unmarshal(found.Code, &number) == nil && number != nil {
				f.Code = *number
			} else if code := strings.Trim(string(found.Code), `"`); code != "" && code != "null" {
				f.Code = d.Scrub.Line(code, 80)
			}
			ch.findings = append(ch.findings, f)
		}
	}
}

// sum returns the gravest findings, the number of all, and the fields that say how far the checks can be believed.
func (d *diagnosis) sum() (findings []finding, total int, verdict protocol.Object) {
	var failures []*failure
	doubts := map[string]string{}
	for _, ch := range d.checks {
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
		failures[i].Paths = first(append(failures[i].Paths, d.Name(ch.path)), 5)
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(a.Severity, b.Severity) })
	verdict = protocol.Object{"clean": total == 0 && len(doubts) == 0 && len(failures) == 0}
	if len(doubts) > 0 {
		verdict["unconfirmed"] = doubts
	}
	if len(failures) > 0 {
		verdict["failures"] = first(failures, maxListed/2)
	}
	return first(findings, d.Limit), total, verdict
}
