package matrix

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
)

//go:embed phone.mjs
var script []byte

var sdk = pinned.Package{Name: "matrix-js-sdk", Version: "43.0.0"}

// Object is a JSON object.
type Object = map[string]any

// Phone is one device of an account, with a Matrix app on it.
type Phone struct {
	User string

	t       testing.TB
	calling sync.Mutex
	calls   *json.Encoder
	results chan line

	mu     sync.Mutex
	events []Event // as first seen, each with its latest decryption
}

type line struct {
	Event  *Event
	Result json.RawMessage
	Error  string
}

// Event is someone else's event in a room.
type Event struct {
	ID, Room, Sender, Type, Redacts string
	Encrypted, Unreadable           bool
	Content                         json.RawMessage
}

// Person registers an account, and returns its first phone and the id under which the bot knows its new identity.
// The phone exchanges keys only with devices that their owner has signed, as the strictest apps do.
func (s *Server) Person(user string) (phone *Phone, id string) {
	s.Register(user)
	phone = s.SignIn(user)
	id = phone.NewIdentity()
	phone.call(nil, "beStrict")
	return phone, id
}

// SignIn adds a device to an account, as its homeserver also could. Nobody has signed it.
func (s *Server) SignIn(user string) *Phone {
	t, dir := s.t, s.t.TempDir()
	t.Helper()
	file := filepath.Join(dir, "phone.mjs")
	need.Must(t, os.WriteFile(file, script, 0o600))
	var log bytes.Buffer
	cmd := exec.Command(pinned.Node(t), file, pinned.Must(t, sdk.Install), s.URL, user, Password)
	cmd.Env, cmd.Stderr = pinned.Env(dir), &log
	in, err := cmd.StdinPipe()
	need.Must(t, err)
	out, err := cmd.StdoutPipe()
	need.Must(t, err)
	need.Must(t, cmd.Start())
	p := &Phone{User: user, t: t, calls: json.NewEncoder(in), results: make(chan line, 1)}
	go p.read(json.NewDecoder(out))
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("a phone of %s saw:\n%s\nIts log ends in:\n%s", user, p.screen(), log.Bytes()[max(0, log.Len()-1500):])
		}
	})
	p.call(nil, "device") // which is answered once the app has started
	return p
}

func (p *Phone) read(lines *json.Decoder) {
	defer close(p.results)
	for {
		var l line
		if lines.Decode(&l) != nil {
			return
		} else if l.Event == nil {
			p.results <- l
			continue
		}
		p.mu.Lock()
		if i := slices.IndexFunc(p.events, func(e Event) bool { return e.ID == l.Event.ID }); i < 0 {
			p.events = append(p.events, *l.Event)
		} else if p.events[i].Unreadable {
			p.events[i] = *l.Event
		}
		p.mu.Unlock()
	}
}

func (p *Phone) call(result any, call ...any) {
	p.t.Helper()
	p.calling.Lock()
	defer p.calling.Unlock()
	need.Must(p.t, p.calls.Encode(call))
	select {
	case l, open := <-p.results:
		if !open || l.Error != "" {
			p.t.Fatalf("the phone failed to %s: %s", call[0], l.Error)
		} else if result != nil {
			need.Must(p.t, json.Unmarshal(l.Result, result))
		}
	case <-time.After(need.Patience):
		p.t.Fatalf("gave up waiting for the phone to %s", call[0])
	}
}

func (p *Phone) text(call ...any) (result string) {
	p.t.Helper()
	p.call(&result, call...)
	return result
}

// NewIdentity gives the account a cross-signing identity in place of any other, and returns the id under which the bot knows it.
func (p *Phone) NewIdentity() string { return p.User + "#" + p.text("newIdentity") }

// Sign verifies another device of the account.
func (p *Phone) Sign(other *Phone) { p.call(nil, "sign", other.text("device")) }

// Create makes an encrypted room, and invites these accounts.
func (p *Phone) Create(invite ...string) Room { return p.room(p.text("create", true, invite)) }

// CreateUnencrypted is Create without the encryption.
func (p *Phone) CreateUnencrypted(invite ...string) Room {
	return p.room(p.text("create", false, invite))
}

// Join enters a room, or waits until this device knows that its account is there.
func (p *Phone) Join(id string) Room {
	p.call(nil, "join", id)
	return p.room(id)
}

// Accept waits for an invitation, and accepts it.
func (p *Phone) Accept() Room { return p.Join(p.text("invitation")) }
