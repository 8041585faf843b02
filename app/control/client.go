package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Call makes a call that Handle registered. Ending ctx ends the handler's context too.
func Call[Resp any](ctx context.Context, home, name string, req any) (resp Resp, err error) {
	result, err := call(ctx, home, name, req)
	if err == nil {
		err = json.Unmarshal(result, &resp)
	}
	return resp, err
}

func call(ctx context.Context, home, name string, req any) (json.RawMessage, error) {
	args, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	conn, _, err := dial(ctx, home)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	var answer reply
	if err = send(conn, request{Call: name, Args: args}); err == nil {
		err = receive(conn, &answer)
	}
	switch {
	case !keep():
		err = fmt.Errorf("linco-tray did not answer (%w). If it hangs, `linco-tray stop` ends it.", ctx.Err())
	case err != nil:
		err = fmt.Errorf("%w (%w). See `linco-tray status`.", ErrHungUp, err)
	case answer.Error != "":
		err = errors.New(answer.Error)
	default:
		return answer.Result, nil
	}
	return nil, err
}
