package server

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// Refusal is a server's error reply. Its Message is outside text.
type Refusal struct {
	Code    int64
	Message string
	public  *fault.Error
}

func (r *Refusal) Error() string { return r.public.Error() }
func (r *Refusal) Unwrap() error { return r.public }

// The replies by which a server asks to be asked again.
const (
	requestCancelled = -32800
	contentModified  = -32801
	serverCancelled  = -32802
)

// Call sends a request and waits for its reply, within the time that the settings allow.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	return c.call(ctx, c.route.Timing.Request, method, params, result)
}

func (c *Conn) call(caller context.Context, limit time.Duration, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(caller, limit)
	defer cancel()
	for ctx.Err() == nil {
		id := c.requests.Add(1)
		var raw json.RawMessage
		err := c.rpc.Call(ctx, method, params, &raw, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
		reply, refused := errors.AsType[*jsonrpc2.Error](err)
		switch {
		case err == nil:
			c.inbox.update(func() { c.inbox.ignored = 0 })
			if result != nil && len(raw) > 0 && json.Unmarshal(raw, result) != nil {
				return fault.New(fault.RuntimeFailed, "%s gave a malformed answer.", c.route.ID)
			}
			return nil
		case refused && (reply.Code == contentModified || reply.Code == serverCancelled || reply.Code == requestCancelled):
			_, _ = c.await(ctx, 20*time.Millisecond, func() bool { return false })
		case refused:
			return &Refusal{reply.Code, reply.Message, fault.New(fault.RuntimeFailed,
				"%s refused the request (error %d). Check that the file is part of the project's build.", c.route.ID, reply.Code)}
		case ctx.Err() != nil:
			c.notify("$/cancelRequest", protocol.Object{"id": id})
		default:
			c.rpc.Close()
			return c.died()
		}
	}
	if caller.Err() != nil {
		return caller.Err()
	}
	return &timeout{fault.New(fault.RuntimeFailed, "%s did not answer within %v. It may still be loading the project: try again.", c.route.ID, limit)}
}

type timeout struct{ public *fault.Error }

func (t *timeout) Error() string { return t.public.Error() }
func (t *timeout) Unwrap() error { return t.public }

// Hung takes note of how an operation ended, and reports whether the server has now let two in a row
// time out without showing any work in progress.
func (c *Conn) Hung(outcome error) (hung bool) {
	if _, late := errors.AsType[*timeout](outcome); late {
		c.inbox.update(func() {
			c.inbox.ignored++
			hung = c.inbox.ignored >= 2 && len(c.inbox.working) == 0
		})
	}
	return hung
}

// notify drops its error: a broken connection fails the request that follows.
func (c *Conn) notify(method string, params any) {
	_ = c.rpc.Notify(context.Background(), method, params)
}

// await waits for a condition on the inbox, which it tests with the inbox's lock held. It reports whether that came in time.
func (c *Conn) await(ctx context.Context, limit time.Duration, met func() bool) (bool, error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		c.inbox.mu.Lock()
		done, more := met(), c.inbox.more
		c.inbox.mu.Unlock()
		if done {
			return true, nil
		}
		select {
		case <-more:
		case <-timer.C:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		case <-c.Gone():
			return false, c.died()
		}
	}
}

// awaitLoad is await for a sign that the project is loaded.
func (c *Conn) awaitLoad(ctx context.Context, limit time.Duration, met func() bool) error {
	loaded, err := c.await(ctx, limit, met)
	if err == nil && !loaded {
		return c.stillLoading()
	}
	return err
}

func (c *Conn) stillLoading() error {
	return fault.New(fault.NotLoaded, "%s is still loading the project, so its answer would be partial. Try again shortly.", c.route.ID)
}

// roundTrip returns once the server has dealt with all that was sent before. Any reply to an unknown request shows that.
func (c *Conn) roundTrip(ctx context.Context) {
	_ = c.call(ctx, c.route.Timing.PushGrace, "linco/ping", protocol.Object{}, nil)
}
