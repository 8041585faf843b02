package pi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"linco-tray/app/languages"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

// The extension's own requests, beside those of a Link.
const (
	listTools languages.Op = "tools"
	cancel    languages.Op = "cancel" // the request with the same id
)

type request struct {
	ID int `json:"id"`
	languages.Request
}

type reply struct {
	ID    int    `json:"id"`
	Text  string `json:"text"`
	Error string `json:"error,omitempty"`
}

// Serve answers the extension, one JSON message a line each way, until its input or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, link *languages.Link) error {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	requests := make(chan request)
	go func() {
		for decoder := json.NewDecoder(in); ctx.Err() == nil; {
			var r request
			if err := decoder.Decode(&r); err != nil {
				stop(err)
				return
			}
			select {
			case requests <- r:
			case <-ctx.Done():
			}
		}
	}()

	var mu sync.Mutex // guards open and out
	open := map[int]context.CancelFunc{}
	for {
		var r request
		select {
		case r = <-requests:
		case <-ctx.Done():
			if err := context.Cause(ctx); !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		}
		mu.Lock()
		if end := open[r.ID]; end != nil {
			end()
		} else if r.Op != cancel {
			call, end := context.WithCancel(ctx)
			open[r.ID] = end
			calls.Go(func() {
				defer end()
				result := answer(call, link, r)
				mu.Lock()
				defer mu.Unlock()
				delete(open, r.ID)
				_ = json.NewEncoder(out).Encode(result) // if Pi is gone, the input ends too
			})
		}
		mu.Unlock()
	}
}

func answer(ctx context.Context, link *languages.Link, r request) reply {
	if r.Op == listTools {
		tools, _ := json.Marshal(lsp.Tools()) // plain values
		return reply{ID: r.ID, Text: string(tools)}
	}
	text, err := link.Do(ctx, r.Request)
	if err != nil && r.Op == languages.Command { // a person reads it
		return reply{ID: r.ID, Error: fault.Public(err).Sentence()}
	}
	if err != nil {
		return reply{ID: r.ID, Error: err.Error()}
	}
	return reply{ID: r.ID, Text: text}
}
