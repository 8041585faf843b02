package main

import (
	"time"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/platform"
)

type lincoChat struct {
	server *platform.Server
	key    string
}

func (c lincoChat) again() time.Duration { return time.Second }
func (c lincoChat) tell(text string)     { c.server.Command(c.key, text).Expire() }

func (c lincoChat) send(t *turn, text, file string) exchange {
	switch {
	case t.kind == getKind:
		return lincoTurn{c, c.server.Command(c.key, text)}
	case file != "":
		return lincoTurn{c, c.server.Say(c.key, text, platform.File{Name: script.Attachment, MIME: "text/plain", Data: []byte(file)})}
	}
	return lincoTurn{c, c.server.Say(c.key, text)}
}

type lincoTurn struct {
	chat lincoChat
	*platform.Turn
}

func (t lincoTurn) ended() bool                   { return len(t.Frames("turn_end")) > 0 }
func (t lincoTurn) unheard() bool                 { return len(t.Frames()) == 0 }
func (t lincoTurn) repeat()                       { t.Resend() }
func (t lincoTurn) press(code string, allow bool) { t.chat.server.Answer(t.chat.key, code, allow) }

func (t lincoTurn) underWay() bool { return len(t.Frames("stream_chunk")) > 0 }
func (t lincoTurn) stop()          { t.Stop() }

func (t lincoTurn) request() string {
	if asked := t.Frames("permission_request"); len(asked) > 0 {
		return asked[0].Str("requestId")
	}
	return ""
}

func (t lincoTurn) report(o *outcome) time.Time {
	ends := t.Frames("turn_end")
	for _, end := range ends {
		o.ends = append(o.ends, ending{end.Str("reason"), end.Str("text")})
	}
	if t.Done() {
		reply := t.Wait()
		if o.stored = reply.Text; reply.File != nil {
			o.stored = string(reply.File.Data)
		}
	}
	for _, step := range t.Steps() {
		if step.Status == "success" {
			o.steps++
		}
	}
	return ends[0].At
}
