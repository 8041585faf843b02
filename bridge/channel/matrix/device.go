package matrix

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
)

const oneTimeKey = "signed_curve25519"

// start loads the device's keys, and sees to it that the homeserver publishes them.
func (b *bot) start(ctx context.Context) error {
	var me struct {
		User   string `json:"user_id"`
		Device string `json:"device_id"`
	}
	if b.token == "" || b.identity.Secret == "" {
		return messenger.Rejection("The bot is not signed in. " + signInCue)
	} else if err := b.call(ctx, http.MethodGet, path("account", "whoami"), nil, &me); err != nil {
		return err
	} else if me.User != b.identity.User || me.Device == "" {
		return messenger.Rejection("The token is not that of a device of " + b.identity.User + ". " + signInCue)
	}
	if err := b.load(me.Device); err != nil {
		return err
	}
	dir, err := b.directory(ctx, me.User)
	if err != nil {
		return err
	}
	own, keys := b.own(), look(b, func(s *state) object { return s.Keys.Published() })
	devices := dir.Devices(me.User)
	i := slices.IndexFunc(devices, func(d e2ee.Device) bool { return d.ID == own.ID })
	switch {
	case dir.Master(me.User) != b.identity.Master():
		return messenger.Rejection("The bot's account has been given another encryption identity. " + signInCue)
	case i < 0:
		err = b.call(ctx, http.MethodPost, path("keys", "upload"), object{"device_keys": keys}, nil)
	case devices[i].Signing != own.Signing:
		return messenger.Rejection("The bot's keys are not those that the homeserver has: they were lost, or are on another computer. " + signInCue)
	}
	if err == nil && (i < 0 || devices[i].Master == "") {
		err = b.call(ctx, http.MethodPost, path("keys", "signatures", "upload"), object{me.User: object{me.Device: b.identity.SignDevice(keys)}}, nil)
	}
	if err != nil {
		return err
	}
	return b.replenish(ctx, false)
}

func (b *bot) own() e2ee.Device { return look(b, func(s *state) e2ee.Device { return s.Keys.Own() }) }

// replenish keeps the homeserver in the keys with which others start a session.
func (b *bot) replenish(ctx context.Context, fallback bool) error {
	var held struct {
		Counts map[string]int `json:"one_time_key_counts"`
	}
	// The count in a sync may be old, and each key too many pushes out one that the homeserver still hands out.
	if err := b.call(ctx, http.MethodPost, path("keys", "upload"), object{}, &held); err != nil || held.Counts[oneTimeKey] >= e2ee.OneTimeKeys/2 && !fallback {
		return err
	}
	var offer object
	err := b.change(func(s *state) (err error) {
		offer, err = s.Keys.Offer(e2ee.OneTimeKeys-max(held.Counts[oneTimeKey], 0), fallback)
		return err
	})
	if err != nil {
		return err
	}
	return b.call(ctx, http.MethodPost, path("keys", "upload"), offer, nil)
}

// meet starts a new session with each of the devices that has a one-time key left.
func (b *bot) meet(ctx context.Context, devices []e2ee.Device) error {
	if len(devices) == 0 {
		return nil
	}
	wanted := byDevice{}
	for _, d := range devices {
		wanted.set(d, oneTimeKey)
	}
	var claimed struct {
		Keys map[string]map[string]map[string]object `json:"one_time_keys"`
	}
	if err := b.call(ctx, http.MethodPost, path("keys", "claim"), object{"one_time_keys": wanted}, &claimed); err != nil {
		return err
	}
	return b.change(func(s *state) error {
		for _, d := range devices {
			s.Keys.Meet(d, claimed.Keys[d.User][d.ID])
		}
		return nil
	})
}

// tell sends an encrypted event to devices, and returns those that it has no session with.
func (b *bot) tell(ctx context.Context, devices []e2ee.Device, kind string, content object) (missed []e2ee.Device, err error) {
	messages := byDevice{}
	err = b.change(func(s *state) error {
		for _, d := range devices {
			if sealed, err := s.Keys.Seal(d, kind, content); err != nil {
				missed = append(missed, d)
			} else {
				messages.set(d, sealed)
			}
		}
		return nil
	})
	if err == nil && len(messages) > 0 {
		err = b.call(ctx, http.MethodPut, path("sendToDevice", encrypted, rand.Text()), object{"messages": messages}, nil)
	}
	return missed, err
}

// mend replaces the session with a device whose event could not be decrypted, as after a restore from a backup.
func (b *bot) mend(ctx context.Context, user, curve string) error {
	dir, err := b.directory(ctx, user)
	devices := slices.DeleteFunc(dir.Devices(user), func(d e2ee.Device) bool { return d.Curve != curve || !b.paired(d.Person(b.paired)) })
	if err == nil {
		err = b.meet(ctx, devices)
	}
	if err == nil {
		_, err = b.tell(ctx, devices, "m.dummy", object{})
	}
	return err
}

// byDevice is how the API lists a value for each device.
type byDevice map[string]object

func (all byDevice) set(d e2ee.Device, value any) {
	if all[d.User] == nil {
		all[d.User] = object{}
	}
	all[d.User][d.ID] = value
}
