package preview

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

const (
	lookEvery = time.Second
	// maxWatched is how often a waiting request is replaced. A file that never rests would notify a person without end,
	// so after that a change is only noticed when the answer comes.
	maxWatched = 3
)

// Edit is a request to change files, which holds only while they stay as they were shown.
type Edit struct {
	Dir   string // the project
	Paths []string
	// Shown counts how often the request has been shown before.
	Shown int
}

// Ask asks until there is an answer to the request as it now is. Each time that the files change, describe is called anew.
func (e Edit) Ask(ctx context.Context, host agent.Host, describe func() approval.Request) approval.Answer {
	for ; ; e.Shown++ {
		if answer, changed := e.AskOnce(ctx, host, describe); !changed {
			return answer
		}
	}
}

// AskOrRefuse is Ask for an edit that may cease to apply. current returns the diff that would be written now, or false.
// Until the files change, the agent's own diff in r stands in for it. After that, the edit is refused without it.
func (e Edit) AskOrRefuse(ctx context.Context, host agent.Host, r approval.Request, current func() (diff string, ok bool)) approval.Answer {
	for ; ; e.Shown++ {
		contents := e.contents()
		if diff, ok := current(); ok {
			r.Diff = diff
		} else if e.Shown > 0 {
			host.Emit(event.Notice{Text: "A file changed while the request waited, and the edit no longer fits it. Nothing was written, and the agent can ask again."})
			return approval.Answer{Verdict: approval.Withdrawn}
		}
		if answer, changed := e.show(ctx, host, r, contents); !changed {
			return answer
		}
	}
}

// AskOnce asks, unless the files change first. Then it withdraws the request, or sets its approval aside.
func (e Edit) AskOnce(ctx context.Context, host agent.Host, describe func() approval.Request) (answer approval.Answer, changed bool) {
	contents := e.contents()
	return e.show(ctx, host, describe(), contents)
}

// show is AskOnce for a request that was made from the contents in shown.
func (e Edit) show(ctx context.Context, host agent.Host, r approval.Request, shown string) (answer approval.Answer, changed bool) {
	if e.Shown > 0 {
		r.Detail = strings.TrimSpace("The file changed while the request waited. This is what the edit would do now.\n" + r.Detail)
	}
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	if e.Shown < maxWatched {
		go e.watch(asking, shown, withdraw)
	}
	answer = host.Ask(asking, r)
	stale := answer.Allowed() && e.contents() != shown || answer.Verdict == approval.Withdrawn && asking.Err() != nil
	if stale {
		return approval.Answer{Verdict: approval.Withdrawn}, ctx.Err() == nil
	}
	return answer, false
}

func (e Edit) watch(ctx context.Context, shown string, changed func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
		if e.contents() != shown {
			changed()
		}
	}
}

// contents sums the files up. One that cannot be shown counts by the reason, such as that it is missing.
func (e Edit) contents() string {
	sum := sha256.New()
	for _, path := range e.Paths {
		text, err := ReadText(e.Dir, path)
		fmt.Fprintln(sum, paths.RealFrom(path, e.Dir), err, len(text), text)
	}
	return string(sum.Sum(nil))
}
