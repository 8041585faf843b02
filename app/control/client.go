package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Call makes a call that Handle registered. Ending ctx ends the handler's context too.
func Call[Resp any](ctx context.Context, home, name string, req any) (resp Resp, err error) {
	conn, result, err := open(ctx, home, name, req)
	if err != nil {
		return resp, err
	}
	conn.Close()
	err = json.Unmarshal(result, &resp)
	return resp, err
}

// Dial opens a stream that HandleStream registered. ctx bounds only the opening.
func Dial(ctx context.Context, home, name string, req any) (*Stream, error) {
	conn, _, err := open(ctx, home, name, req)
	return conn, err
}

func open(ctx context.Context, home, name string, req any) (*Stream, json.RawMessage, error) {
	args, err := json.Marshal(req)
	if err != nil {
		return nil, nil, err
	}
	raw, _, err := dial(ctx, home)
	if err != nil {
		return nil, nil, err
	}
	conn := newStream(raw)
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	var answer reply
	if err = conn.send(request{Call: name, Args: args}); err == nil {
		err = conn.receive(&answer)
	}
	switch {
	case !keep():
		err = fmt.Errorf("linco-tray did not answer (%w). If it hangs, `linco-tray stop` ends it.", ctx.Err())
	case err != nil:
		err = fmt.Errorf("%w (%w). See `linco-tray status`.", ErrHungUp, err)
	case answer.Error != "":
		err = errors.New(answer.Error)
	default:
		return conn, answer.Result, nil
	}
	conn.Close()
	return nil, nil, err
}
