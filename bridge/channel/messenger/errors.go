package messenger

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"linco-tray/bridge/render"
)

// Error is a failure that an adapter can name. Any other error is taken to be passing, and the call is made again.
type Error struct {
	Cause Cause
	Text  string
	Wait  time.Duration
	To    string
}

func (e Error) Error() string { return e.Text }

// Cause says what to do about an Error.
type Cause int

// The causes.
const (
	// Refused means that the same call would fail again.
	Refused Cause = iota + 1
	// Gone means that the message to edit or delete no longer exists.
	Gone
	// TooFast holds up the whole chat for Wait.
	TooFast
	// Rejected needs a person, whom Text tells what to do. Listen is called again after Wait, or without one on a reload.
	Rejected
	// Overheard means that someone who is not paired could read the chat. Text tells the person how to mend that.
	Overheard
	// Moved means that the group now has the id To.
	Moved
)

// Refusal is an Error that is Refused.
func Refusal(text string) error { return Error{Cause: Refused, Text: text} }

// Rejection is an Error that is Rejected until a reload.
func Rejection(advice string) error { return Error{Cause: Rejected, Text: advice} }

// UnlessRefused overlooks that a service will not do something, as for a chat that is deleted or closed to the bot.
func UnlessRefused(err error) error {
	if CauseOf(err) == Refused {
		return nil
	}
	return err
}

// CauseOf returns 0 for a passing error, and for none.
func CauseOf(err error) Cause {
	e, _ := errors.AsType[Error](err)
	return e.Cause
}

// refused reports whether a call can never work.
func refused(err error) bool {
	cause := CauseOf(err)
	return cause == Refused || cause == Gone || cause == Overheard
}

// Describe words an error briefly, without the address that was called or any of the secrets.
func Describe(err error, secrets ...string) string {
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		return "there was no answer in time"
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "something else answers at its address, such as a web site or a proxy"
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[token]")
		}
	}
	return render.Shorten(text, 300)
}

// Explain words why a bot cannot connect to the service with this label, with the next step.
func Explain(label string, err error, secrets ...string) string {
	if CauseOf(err) == Rejected {
		return Describe(err, secrets...)
	}
	return fmt.Sprintf("Cannot reach %s: %s. Check the network.", label, Describe(err, secrets...))
}
