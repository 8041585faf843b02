// Package matrix adapts Matrix, end-to-end encrypted, to package messenger.
//
// The homeserver is not trusted. A person is an account together with an identity key (e2ee.Person), so a device that the
// key has not signed is a stranger: it is not heard, and is sent no room keys. Only what was encrypted is obeyed.
//
// What arrives goes from the listener through the store to the intake, which decrypts it. What leaves goes through the
// sender. Package homeserver makes the calls, and packages device and e2ee are the encryption.
package matrix

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel/matrix/device"
	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

const name = "matrix"

type object = homeserver.Object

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
	Open:      func(cfg messenger.Config) messenger.Service { return open(cfg) },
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

// account is what the adapter's parts share.
type account struct {
	server *homeserver.Client
	device *device.Device
	store  *store
	people people
	second time.Duration // as in messenger.Config
}

// start loads the device's keys and publishes them, unless that is done.
func (a *account) start(ctx context.Context) error {
	if err := a.store.load(); err != nil {
		return err
	}
	return a.device.Start(ctx)
}

// bot implements messenger.Service with its parts.
type bot struct {
	*account
	sender
	*listener
	secrets []string
}

func open(cfg messenger.Config) *bot {
	login, id, _ := read(cfg.Login)
	a := &account{
		server: homeserver.New(login["homeserver"], login["userId"], login["token"]), people: cfg.Paired, second: cfg.Second,
		store: &store{file: filepath.Join(cfg.DataDir, name, id+".keys.json"), people: cfg.Paired},
	}
	a.device = device.New(a.server, login["identitySecret"], a.store.changeKeys)
	rooms, recent := &rooms{account: a, allowed: cfg.Allowed}, &recent{}
	intake := &intake{account: a, rooms: rooms, recent: recent, taken: map[string]handed{}, warned: rarely{}}
	return &bot{a, sender{rooms, recent}, &listener{a, intake, rarely{}}, []string{login["token"], login["identitySecret"]}}
}

func (b *bot) Traits() messenger.Traits {
	return messenger.Traits{Text: render.Limit{Size: maxText, Measure: measure}, Prefix: '!', CallsPerMinute: 30, GroupCallsPerMinute: 30, Secrets: b.secrets}
}

func (b *bot) Close() { b.server.Close() }

// people lists those who are paired, each as an e2ee.Person.
type people func() []string

func (p people) paired(person string) bool { return slices.Contains(p(), person) }

// known reports whether an account is paired under some key. That proves nothing about a message from it.
func (p people) known(user string) bool {
	return slices.ContainsFunc(p(), func(person string) bool { return e2ee.Account(person) == user })
}

func refused(err error) bool { return messenger.CauseOf(err) == messenger.Refused }
