package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// MaxFindings is how many findings are kept for one file.
const MaxFindings = 1000

// Report is what a server finds in one file.
type Report struct {
	Findings []protocol.Diagnostic // the gravest, if there are too many; by severity, then position
	Counts   [protocol.Hint + 1]int
	// Doubt says why there may be more to find. If it is empty, the report is final.
	Doubt string
}

func newReport(findings []protocol.Diagnostic) *Report {
	var r Report
	for i := range findings {
		if d := &findings[i]; d.Severity < protocol.Error || d.Severity > protocol.Hint {
			d.Severity = protocol.Information
		}
		r.Counts[findings[i].Severity]++
	}
	slices.SortStableFunc(findings, func(a, b protocol.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), a.Range.Start.Compare(b.Range.Start))
	})
	r.Findings = slices.Clone(findings[:min(len(findings), MaxFindings)])
	return &r
}

// with returns the findings of both reports, those that both hold once.
func (r *Report) with(other *Report) *Report {
	if other == nil {
		return r
	}
	both := slices.Clone(r.Findings)
	for _, d := range other.Findings {
		if !slices.ContainsFunc(r.Findings, func(e protocol.Diagnostic) bool { return e.Range == d.Range && e.Message == d.Message }) {
			both = append(both, d)
		}
	}
	merged := newReport(both)
	for severity := range merged.Counts {
		merged.Counts[severity] = max(merged.Counts[severity], r.Counts[severity], other.Counts[severity])
	}
	return merged
}

func (r Report) doubted(why string) *Report {
	r.Doubt = why
	return &r
}

// firstReport asks for a document's findings or, if the server cannot be asked, waits for it to publish some.
func (c *Conn) firstReport(ctx context.Context, doc *Doc, limit time.Duration) (*Report, error) {
	if c.pulls() {
		return c.pull(ctx, doc)
	}
	var report *Report
	came, err := c.await(ctx, limit, func() bool {
		report = c.inbox.published[doc.Path]
		return report != nil || c.inbox.pulls
	})
	switch {
	case err != nil:
		return nil, err
	case !came:
		return nil, c.unfinished()
	case c.pulls():
		return c.pull(ctx, doc)
	}
	c.inbox.update(func() { c.inbox.ignored = 0 })
	return report, nil
}

func (c *Conn) pull(ctx context.Context, doc *Doc) (*Report, error) {
	// The report's kind is not read: gopls leaves it empty, and "unchanged" needs an id that we never send.
	var reply *struct{ Items []protocol.Diagnostic }
	if err := c.Call(ctx, "textDocument/diagnostic", protocol.Object{"textDocument": doc.ID()}, &reply); err != nil {
		return nil, err
	}
	if reply == nil {
		return nil, c.unchecked()
	}
	return newReport(reply.Items), nil
}

type unchecked struct{ error }

func (u unchecked) Unwrap() error { return u.error }

func (c *Conn) unchecked() error {
	return unchecked{fault.New(fault.NotLoaded, "%s did not check this file. Make sure that it is part of the project's build.", c.route.ID)}
}

// Unchecked reports whether an error concerns one file only, which the server leaves out.
func Unchecked(err error) bool {
	_, is := errors.AsType[unchecked](err)
	return is
}

func (c *Conn) unfinished() error {
	return &timeout{fault.New(fault.DiagnosticsTimedOut, "%s did not finish checking a file, so the result is not known. Try again.", c.route.ID)}
}
