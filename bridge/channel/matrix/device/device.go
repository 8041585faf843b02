// Package device is the bot as a Matrix device. It publishes its identity and its keys, and exchanges keys with other
// devices, so it is the I/O around package e2ee.
package device

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
)

const oneTimeKey = "signed_curve25519"

type object = e2ee.Object

// Device is safe for concurrent use, but for Start.
type Device struct {
	server   *homeserver.Client
	identity e2ee.Identity
	change   func(edit func(*e2ee.Keys) error) error

	ready chan struct{} // closed once own is set and published
	own   e2ee.Device

	writing sync.Mutex              // a room key reaches its readers before anything that it encrypts
	writers map[string]*e2ee.Writer // by room
}

// New makes one whose keys are kept by change, which runs one edit at a time, and saves them if that succeeds.
func New(server *homeserver.Client, identitySecret string, change func(edit func(*e2ee.Keys) error) error) *Device {
	return &Device{
		server: server, identity: e2ee.Identity{User: server.User, Secret: identitySecret}, change: change,
		ready: make(chan struct{}), writers: map[string]*e2ee.Writer{},
	}
}

func signInAgain(why string) error { return messenger.Rejection(why + " " + homeserver.SignInCue) }

// Start sees to it that the homeserver publishes the device's keys. Once it has worked, it does nothing.
func (d *Device) Start(ctx context.Context) error {
	select {
	case <-d.ready:
		return nil
	default:
	}
	var me struct {
		User   string `json:"user_id"`
		Device string `json:"device_id"`
	}
	if d.server.Token == "" || d.identity.Secret == "" {
		return signInAgain("The bot is not signed in.")
	} else if err := d.server.Call(ctx, http.MethodGet, homeserver.Path("account", "whoami"), nil, &me); err != nil {
		return err
	} else if me.User != d.identity.User || me.Device == "" {
		return signInAgain("The token is not that of a device of " + d.identity.User + ".")
	}
	var keys object
	err := d.change(func(k *e2ee.Keys) (err error) {
		if err = k.Become(me.User, me.Device); err == nil {
			d.own, keys = k.Own(), k.Published()
		}
		return err
	})
	if err == nil {
		err = d.publish(ctx, keys)
	}
	if err == nil {
		err = d.replenish(ctx, false)
	}
	if err == nil {
		close(d.ready)
	}
	return err
}

// Started waits a while for Start, since answers from before a restart are sent at once.
func (d *Device) Started(ctx context.Context) error {
	select {
	case <-d.ready:
		return nil
	case <-ctx.Done():
	case <-time.After(homeserver.Patience):
	}
	return errors.New("the bot is not connected")
}

func (d *Device) publish(ctx context.Context, keys object) error {
	dir, err := d.Directory(ctx, d.own.User)
	if err != nil {
		return err
	}
	devices := dir.Devices(d.own.User)
	i := slices.IndexFunc(devices, func(other e2ee.Device) bool { return other.ID == d.own.ID })
	switch {
	case dir.Master(d.own.User) != d.identity.Master():
		return signInAgain("The bot's account has been given another encryption identity.")
	case i < 0:
		err = d.post(ctx, object{"device_keys": keys}, nil, "upload")
	case devices[i].Signing != d.own.Signing:
		return signInAgain("The bot's keys are not those that the homeserver has: they were lost, or are on another computer.")
	}
	if err == nil && (i < 0 || devices[i].Master == "") {
		err = d.post(ctx, object{d.own.User: object{d.own.ID: d.identity.SignDevice(keys)}}, nil, "signatures", "upload")
	}
	return err
}

// post makes a call below /keys.
func (d *Device) post(ctx context.Context, body, result any, path ...string) error {
	return d.server.Call(ctx, http.MethodPost, homeserver.Path(append([]string{"keys"}, path...)...), body, result)
}

// Directory asks for accounts' keys. It is asked anew each time, so a device that is signed out counts no more at once.
func (d *Device) Directory(ctx context.Context, users ...string) (dir e2ee.Directory, err error) {
	all := object{}
	for _, user := range users {
		all[user] = []string{}
	}
	err = d.post(ctx, object{"device_keys": all}, &dir, "query")
	return dir, err
}

// Replenish keeps the homeserver in the keys with which others start a session.
func (d *Device) Replenish(ctx context.Context, news homeserver.News) error {
	fallback := news.Fallbacks != nil && !slices.Contains(*news.Fallbacks, oneTimeKey)
	if !fallback && news.KeyCounts[oneTimeKey] >= e2ee.OneTimeKeys/2 {
		return nil
	}
	return d.replenish(ctx, fallback)
}

func (d *Device) replenish(ctx context.Context, fallback bool) error {
	var held struct {
		Counts map[string]int `json:"one_time_key_counts"`
	}
	// The count in a sync may be old, and each key too many pushes out one that the homeserver still hands out.
	if err := d.post(ctx, object{}, &held, "upload"); err != nil || held.Counts[oneTimeKey] >= e2ee.OneTimeKeys/2 && !fallback {
		return err
	}
	var offer object
	err := d.change(func(k *e2ee.Keys) (err error) {
		offer, err = k.Offer(e2ee.OneTimeKeys-max(held.Counts[oneTimeKey], 0), fallback)
		return err
	})
	if err != nil {
		return err
	}
	return d.post(ctx, offer, nil, "upload")
}
