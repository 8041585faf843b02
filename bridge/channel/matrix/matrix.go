// Package matrix adapts Matrix, end-to-end encrypted, to package messenger.
//
// The homeserver is not trusted. A person is an account together with an identity key (e2ee.Person), so a device that the
// key has not signed is a stranger: it is not heard, and is sent no room keys. Only what was encrypted is obeyed.
//
// Locks are taken in the order bot.writing, bot.mu. Only the first is held across a call to the homeserver.
package matrix

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
	"linco-tray/bridge/safefile"
)

const (
	name      = "matrix"
	signInCue = "Run `linco-tray matrix add` to sign in again."
)

// Kind is Matrix among the chat apps.
var Kind = messenger.Kind{
	Name: name, Label: "Matrix", Help: "Register a Matrix account for the bot alone. Its password is used once, and is not saved.",
	Fields: []messenger.Field{
		{Key: "homeserver", Label: "The homeserver's address, such as https://matrix.org", Flag: "homeserver"},
		{Key: "userId", Label: "The bot's account, such as @shop_bot:matrix.org", Flag: "user"},
		{Key: "password", Label: "The bot's password", Flag: "password", Variable: "LINCO_MATRIX_PASSWORD", Secret: true},
		{Key: "token", Secret: true, Issued: true},
		{Key: "identitySecret", Secret: true, Issued: true},
	},
	Read:      read,
	Check:     signIn,
	ValidUser: func(id string) bool { return validAccount(e2ee.Account(id)) },
	Open: func(cfg messenger.Config) messenger.Service {
		login, id, _ := read(cfg.Login)
		return &bot{
			api: newAPI(login["homeserver"], login["token"]), cfg: cfg, identity: e2ee.Identity{User: login["userId"], Secret: login["identitySecret"]},
			file: filepath.Join(cfg.DataDir, name, id+".keys.json"), ready: make(chan struct{}),
			writers: map[string]*e2ee.Writer{}, taken: map[string]handed{}, lately: map[string]time.Time{},
		}
	},
}

func validAccount(user string) bool {
	local, server, _ := strings.Cut(user, ":")
	return len(local) > 1 && local[0] == '@' && server != "" && len(user) <= 255 && !strings.ContainsFunc(user, func(c rune) bool { return c <= ' ' || c > '~' })
}

// read takes a hash of the account for the bot's id.
func read(login messenger.Login) (_ messenger.Login, botID string, _ error) {
	user := "@" + strings.TrimPrefix(strings.TrimSpace(login["userId"]), "@")
	if !validAccount(user) {
		return nil, "", errors.New("That is not a Matrix account, which looks like @shop_bot:matrix.org.")
	}
	hash := sha256.Sum256([]byte(strings.ToLower(user)))
	botID = hex.EncodeToString(hash[:8])
	address := strings.TrimRight(strings.TrimSpace(login["homeserver"]), "/")
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	if strings.Contains(address, "@") { // an account, typed in the wrong field
		address = ""
	}
	if err := messenger.CheckURL(address); err != nil {
		return nil, botID, err
	}
	return messenger.Login{"homeserver": address, "userId": user, "token": login["token"], "identitySecret": login["identitySecret"]}, botID, nil
}

// bot implements messenger.Service.
type bot struct {
	*api
	cfg      messenger.Config
	identity e2ee.Identity
	file     string
	ready    chan struct{} // closed once the device's keys are loaded and published

	writing sync.Mutex              // a room key reaches its readers before anything that it encrypts
	writers map[string]*e2ee.Writer // by room

	mu          sync.Mutex
	state       state
	recent      []remembered // oldest first
	unconfirmed []*attempt

	// Only Listen uses the rest.
	taken  map[string]handed    // by event id
	lately map[string]time.Time // when something that must be rare was last done
}

// state is what survives a restart. One file holds it all, so that the cursor never passes a key that was not saved.
type state struct {
	Keys    e2ee.Keys
	Since   string            // the cursor of /sync
	Waiting []waiting         // events behind the cursor that are not yet in the journal
	Invites []invite          // those that may still be accepted
	Private map[string]string // each person's room
}

func (b *bot) Traits() messenger.Traits {
	return messenger.Traits{
		Text: render.Limit{Size: maxText, Measure: measure}, Prefix: '!',
		CallsPerMinute: 30, GroupCallsPerMinute: 30,
		Secrets: []string{b.token, b.identity.Secret},
	}
}

func (b *bot) paired(person string) bool { return slices.Contains(b.cfg.Paired(), person) }

// known reports whether an account is paired under some key. That proves nothing about a message from it.
func (b *bot) known(user string) bool {
	return slices.ContainsFunc(b.cfg.Paired(), func(person string) bool { return e2ee.Account(person) == user })
}

func (b *bot) load(device string) error {
	saved := state{Private: map[string]string{}}
	data, err := safefile.ReadFile(b.file)
	if err == nil {
		if json.Unmarshal(data, &saved) != nil {
			return messenger.Rejection("The bot's keys in " + b.file + " are damaged. Delete that file. " + signInCue)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return b.diskFailure(err)
	}
	return b.change(func(s *state) error {
		*s = saved
		return s.Keys.Become(b.identity.User, device)
	})
}

// change edits the state, and saves it if the edit succeeds.
func (b *bot) change(edit func(*state) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := edit(&b.state); err != nil {
		return err
	}
	b.state.Keys.Trim(b.known)
	data, err := json.Marshal(b.state)
	if err == nil {
		err = safefile.WriteFile(b.file, data)
	}
	if err != nil {
		return b.diskFailure(err)
	}
	return nil
}

func (b *bot) diskFailure(err error) error {
	return fmt.Errorf("this computer cannot keep the bot's keys: %w", err)
}

// look reads the state.
func look[V any](b *bot, at func(*state) V) V {
	b.mu.Lock()
	defer b.mu.Unlock()
	return at(&b.state)
}
