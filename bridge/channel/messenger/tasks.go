package messenger

import (
	"context"
	"sync"
	"time"
)

// shutdownGrace is how long what is left to send may hold up a shutdown.
const shutdownGrace = 3 * time.Second

// tasks are a Channel's goroutines.
type tasks struct {
	started chan struct{}   // closed once Run has set the host
	running context.Context // ends with Run's
	ctx     context.Context // of everything that is sent; lasts shutdownGrace longer

	stop, cancel context.CancelFunc
	spawning     sync.Mutex
	group        sync.WaitGroup
}

func newTasks() *tasks {
	t := &tasks{started: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.running, t.stop = context.WithCancel(t.ctx)
	return t
}

// spawn runs a task once Run has begun. After Run it reports false.
func (t *tasks) spawn(task func()) bool {
	t.spawning.Lock()
	defer t.spawning.Unlock()
	if t.running.Err() != nil {
		return false
	}
	t.group.Go(func() {
		<-t.started
		task()
	})
	return true
}

func (t *tasks) endTasks() {
	t.spawning.Lock()
	t.stop()
	t.spawning.Unlock()
	defer time.AfterFunc(shutdownGrace, t.cancel).Stop()
	t.group.Wait()
	t.cancel()
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

var closed = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()
