package device

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
)

// Seal encrypts a room's message for some devices, of which there must be one. It first sends the room key to those that
// lack it. One that cannot be reached holds up no other.
func (d *Device) Seal(ctx context.Context, room string, readers []e2ee.Device, content object) (sealed e2ee.Sealed, err error) {
	d.writing.Lock()
	defer d.writing.Unlock()
	w := d.writers[room]
	if !w.Suits(readers) {
		if w, err = e2ee.NewWriter(room, readers); err != nil {
			return sealed, err
		}
		d.writers[room] = w
	}
	missed, err := d.tell(ctx, w.Lacking, "m.room_key", w.Key())
	if err == nil {
		err = d.meet(ctx, missed)
	}
	if err == nil {
		missed, err = d.tell(ctx, missed, "m.room_key", w.Key())
	}
	if err != nil {
		return sealed, err
	} else if w.Lacking = missed; len(missed) == len(readers) {
		return sealed, fmt.Errorf("no device of %s has a key left to encrypt for. Open the Matrix app on one", readers[0].User)
	}
	return w.Seal(d.own, homeserver.Message, content)
}

// Mend replaces the session with a paired person's device whose event could not be decrypted, as after a restore from a backup.
func (d *Device) Mend(ctx context.Context, user, curve string, paired func(person string) bool) error {
	dir, err := d.Directory(ctx, user)
	devices := slices.DeleteFunc(dir.Devices(user), func(other e2ee.Device) bool { return other.Curve != curve || !paired(other.Person(paired)) })
	if err == nil {
		err = d.meet(ctx, devices)
	}
	if err == nil {
		_, err = d.tell(ctx, devices, "m.dummy", object{})
	}
	return err
}

// meet starts a new session with each of the devices that has a one-time key left.
func (d *Device) meet(ctx context.Context, devices []e2ee.Device) error {
	if len(devices) == 0 {
		return nil
	}
	wanted := byDevice{}
	for _, other := range devices {
		wanted.set(other, oneTimeKey)
	}
	var claimed struct {
		Keys map[string]map[string]map[string]object `json:"one_time_keys"`
	}
	if err := d.post(ctx, object{"one_time_keys": wanted}, &claimed, "claim"); err != nil {
		return err
	}
	return d.change(func(k *e2ee.Keys) error {
		for _, other := range devices {
			k.Meet(other, claimed.Keys[other.User][other.ID])
		}
		return nil
	})
}

// tell sends an encrypted event to devices, and returns those that it has no session with.
func (d *Device) tell(ctx context.Context, devices []e2ee.Device, kind string, content object) (missed []e2ee.Device, err error) {
	if len(devices) == 0 {
		return nil, nil
	}
	messages := byDevice{}
	err = d.change(func(k *e2ee.Keys) error {
		for _, other := range devices {
			if sealed, err := k.Seal(other, kind, content); err != nil {
				missed = append(missed, other)
			} else {
				messages.set(other, sealed)
			}
		}
		return nil
	})
	if err == nil && len(messages) > 0 {
		err = d.server.Call(ctx, http.MethodPut, homeserver.Path("sendToDevice", homeserver.Encrypted, rand.Text()), object{"messages": messages}, nil)
	}
	return missed, err
}

// byDevice is how the API lists a value for each device.
type byDevice map[string]object

func (all byDevice) set(d e2ee.Device, value any) {
	if all[d.User] == nil {
		all[d.User] = object{}
	}
	all[d.User][d.ID] = value
}
