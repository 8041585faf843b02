package claude

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/stdio"
)

// process is a running Claude Code. Besides prompts and their output, both sides send control requests.
type process struct {
	*stdio.Conn
	calls inflight.Calls // our open requests

	ctx    context.Context // ends with the process
	cancel context.CancelFunc
}

// start launches it. The handler may use p from its first line on.
func (p *process) start(program stdio.Program, cmd *exec.Cmd, handler stdio.Handler) (err error) {
	started := make(chan struct{})
	defer close(started)
	line, skipped := handler.Line, handler.Skipped
	handler.Line = func(text []byte) { <-started; line(text) }
	handler.Skipped = func(text []byte) { <-started; skipped(text) }
	if p.Conn, err = program.Start(cmd, handler); err != nil {
		return err
	}
	go func() {
		<-p.Done()
		p.cancel()
	}()
	return nil
}

func (p *process) Close() {
	p.cancel()
	p.Conn.Close()
}

// request sends a control request and waits for its answer.
func (p *process) request(ctx context.Context, subtype string, fields object) (gjson.Result, error) {
	fields["subtype"] = subtype
	r, err := p.calls.Do(ctx, p, func(id string) error {
		return p.Send(ctx, object{"type": "control_request", "request_id": id, "request": fields})
	})
	if err == nil && r.Get("subtype").Str != "success" {
		err = fmt.Errorf("%s refused: %s", label, r.Get("error"))
	}
	return r.Get("response"), err
}
