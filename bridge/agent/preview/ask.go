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

// AskOrRefuse is Ask for a diff that the agent made, and that we cannot make anew. If the files change, it refuses.
func (e Edit) AskOrRefuse(ctx context.Context, host agent.Host, r approval.Request) approval.Answer {
	answer, changed := e.AskOnce(ctx, host, func() approval.Request { return r })
	if changed {
		host.Emit(event.Notice{Text: "A file changed while the request to edit it waited, so the edit was refused. The agent can ask again."})
	}
	return answer
}

// AskOnce asks, unless the files change first. Then it withdraws the request, or sets its approval aside.
func (e Edit) AskOnce(ctx context.Context, host agent.Host, describe func() approval.Request) (answer approval.Answer, changed bool) {
	shown := e.contents()
	r := describe()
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
		text, err := readText(e.Dir, path)
		fmt.Fprintln(sum, paths.RealFrom(path, e.Dir), err, len(text), text)
	}
	return string(sum.Sum(nil))
}
