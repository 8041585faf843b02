package device

import (
	"cmp"
	"context"
	"net/http"

	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// ClaimIdentity makes the identity the account's own, unless that would replace the one of a person who uses the account.
// proof is the password, as the homeserver may ask for it.
func (d *Device) ClaimIdentity(ctx context.Context, proof object) error {
	dir, err := d.Directory(ctx, d.identity.User)
	if err != nil || dir.Master(d.identity.User) == d.identity.Master() {
		return err
	}
	if err := d.markAsBot(ctx); err != nil {
		return err
	}
	body := d.identity.Published()
	err = d.post(ctx, body, nil, "device_signing", "upload")
	if f := homeserver.FailureIn(err); f.Status == http.StatusUnauthorized {
		if page := cmp.Or(f.Params["m.oauth"].URL, f.Params["org.matrix.cross_signing_reset"].URL); page != "" {
			return messenger.Rejection("Allow the bot's account a new encryption identity, then try again: " + render.Line(page, 200))
		}
		proof["session"], body["auth"] = f.Session, proof
		err = d.post(ctx, body, nil, "device_signing", "upload")
	}
	return err
}

// markAsBot notes in the account's data that it is a bot of ours. It refuses one that is in rooms, and never was one.
func (d *Device) markAsBot(ctx context.Context) error {
	mark := homeserver.Path("user", d.identity.User, "account_data", "linco-tray.bot")
	if err := d.server.Call(ctx, http.MethodGet, mark, nil, nil); messenger.CauseOf(err) != messenger.Refused {
		return err
	}
	var joined struct {
		Rooms []string `json:"joined_rooms"`
	}
	if err := d.server.Call(ctx, http.MethodGet, homeserver.Path("joined_rooms"), nil, &joined); err != nil {
		return err
	} else if len(joined.Rooms) > 0 {
		return messenger.Rejection("That account is in rooms already, so it may be a person's, and the bot would replace its encryption identity. Register one for the bot alone.")
	}
	return d.server.Call(ctx, http.MethodPut, mark, object{"bot": true}, nil)
}
