package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/approval"
)

// decisionView is a record of the audit, in the words that the page shows and searches.
type decisionView struct {
	Time    time.Time `json:"time"`
	What    string    `json:"what"`
	Subject string    `json:"subject,omitempty"`
	Project string    `json:"project,omitempty"`
	Warning string    `json:"warning,omitempty"`
	Verdict string    `json:"verdict"`
	Allowed bool      `json:"allowed"`
	By      string    `json:"by,omitempty"`
}

func viewDecision(r approval.Record) decisionView {
	kind := string(cmp.Or(r.Kind, "request"))
	view := decisionView{
		Time: r.Time, What: cmp.Or(r.Tool, strings.ToUpper(kind[:1])+kind[1:]), Subject: r.Subject, Project: r.Project, Warning: r.Warning,
		Verdict: r.Verdict.Past(), Allowed: approval.Answer{Verdict: r.Verdict}.Allowed(),
	}
	if kind == "mode" {
		view.Verdict = map[bool]string{true: "switched on", false: "switched off"}[view.Allowed]
	}
	if r.Origin.Via != "" {
		view.By = "via " + r.Origin.Via
	}
	return view
}

// searchAudit returns the latest decisions that hold every word of a query, and counts all that do.
func (st *site) searchAudit(_ *http.Request, in struct {
	Query string
	Limit int
}) (any, error) {
	records, err := st.backend.Decisions()
	words, found, total := strings.Fields(strings.ToLower(in.Query)), []decisionView{}, 0
	for _, r := range records {
		d := viewDecision(r)
		text := strings.ToLower(strings.Join([]string{r.ID, d.Time.Local().Format("2006-01-02 January"), d.What, d.Subject, d.Project, d.Warning, d.Verdict, d.By}, "\n"))
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			continue
		}
		if total++; total <= in.Limit {
			d.What, d.Subject, d.Warning = approval.Visible(d.What), approval.Visible(d.Subject), approval.Visible(d.Warning)
			found = append(found, d)
		}
	}
	return map[string]any{"total": total, "decisions": found}, err
}
