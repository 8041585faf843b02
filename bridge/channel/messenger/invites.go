package messenger

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strings"
	"sync/atomic"

	"linco-tray/bridge/render"
)

// invites has the pairing code that is out, if any.
type invites struct {
	*bot
	current atomic.Pointer[invite]
}

type invite struct {
	code    string
	over    <-chan struct{}
	claimed chan Person
}

func (v *invites) issue(ctx context.Context) (code string, claimed <-chan Person) {
	in := &invite{code: rand.Text()[:10], over: ctx.Done(), claimed: make(chan Person, 1)} // 50 bits
	v.current.Store(in)
	return in.code, in.claimed
}

func (v *invites) open() *invite {
	if in := v.current.Load(); in != nil && !isClosed(in.over) {
		return in
	}
	return nil
}

// claim reports whether a message held the code. A wrong one gets no answer.
func (v *invites) claim(m Incoming) bool {
	in := v.open()
	if in == nil || m.Group() {
		return false
	}
	code := strings.ToUpper(strings.TrimSpace(strings.TrimPrefix(m.Text, "/start")))
	code = strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(code) // no code has these digits
	if subtle.ConstantTimeCompare([]byte(code), []byte(in.code)) != 1 || !v.current.CompareAndSwap(in, nil) {
		return false
	}
	in.claimed <- Person{m.User, m.Name, m.Username}
	v.tell(m.Place, "The code is right. Now confirm at the computer.")
	return true
}

// tell sends the only messages that do not go through the sender, which is for those who are paired.
func (v *invites) tell(to Place, text string) {
	v.spawn(func() {
		_, err := v.service.Send(v.ctx, to, Message{Text: render.Literal(text), Attempt: Attempt{Key: newKey()}})
		v.note("cannot answer a pairing code", err)
	})
}
