package codex

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

const (
	// takePatience allows for a Codex that looks at its queue only every ten seconds.
	takePatience = 30 * time.Second
	lookEvery    = 250 * time.Millisecond
)

// Forward uses the queue that all Codex processes share. Whichever has the thread open takes from it between turns.
func (a *codex) Forward(ctx context.Context, thread, text string) (taken bool, err error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return false, err
	}
	defer srv.Close()
	if !held(srv.home, thread) {
		return false, nil
	}
	// Left in the queue, the prompt would run whenever the thread is next opened. So even a stop must take it out.
	firm, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*takePatience)
	defer cancel()
	added, err := srv.call(firm, "thread/queue/add", object{
		"threadId": thread, "clientUserMessageId": uuid.NewString(), "input": []object{{"type": "text", "text": text}},
	})
	if refused(err, "") { // a version that has no queue
		return false, nil
	} else if err != nil {
		return false, err
	}
	id := added.Get("queuedSubmission.id").Str
	for end := time.Now().Add(takePatience); ctx.Err() == nil && time.Now().Before(end); time.Sleep(lookEvery) {
		queued, err := srv.list(ctx, "thread/queue/list", object{"threadId": thread}, 100)
		if err != nil || !slices.ContainsFunc(queued, func(entry gjson.Result) bool { return entry.Get("id").Str == id }) {
			break
		}
	}
	removed, err := srv.call(firm, "thread/queue/delete", object{"threadId": thread, "queuedSubmissionId": id})
	return err == nil && !removed.Get("deleted").Bool(), err
}

// held reports whether a process has the thread open. The lock is not documented: if it moves, chats go on in copies.
func held(home, thread string) bool {
	lock := flock.New(filepath.Join(home, "thread-writer-locks", filepath.Base(thread)+".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
