package matrix

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// signIn exchanges the password for a new device's token, and signs out the device that this replaces.
func signIn(ctx context.Context, given messenger.Login) (name string, _ messenger.Login, _ error) {
	login, _, err := read(given)
	if err != nil {
		return "", nil, err
	} else if given["password"] == "" {
		return "", nil, errors.New("The bot's password is missing.")
	}
	a := newAPI(login["homeserver"], "")
	defer a.Close()
	proof := func() object {
		return object{"type": "m.login.password", "identifier": object{"type": "m.id.user", "user": login["userId"]}, "password": given["password"]}
	}
	var session struct {
		Token string `json:"access_token"`
		User  string `json:"user_id"`
	}
	request := proof()
	request["initial_device_display_name"] = "linco-tray"
	switch err = a.call(ctx, http.MethodPost, path("login"), request, &session); {
	case failureIn(err).status == http.StatusNotFound, err == nil && (session.Token == "" || !validAccount(session.User)):
		return "", nil, errors.New("No Matrix homeserver answers at that address. Your Matrix app shows the right one under Help & About.")
	case refused(err):
		return "", nil, fmt.Errorf("The homeserver refuses the sign-in: %s. Check the account and its password.", messenger.Describe(err, given["password"]))
	case err != nil:
		return "", nil, errors.New(messenger.Explain("Matrix", err, given["password"]))
	}

	a.token, login["userId"] = session.Token, session.User
	identity := e2ee.Identity{User: session.User, Secret: cmp.Or(login["identitySecret"], rand.Text()+rand.Text())}
	if err = a.claimIdentity(ctx, identity, proof()); err != nil {
		a.signOut(ctx)
		return "", nil, errors.New(messenger.Explain("Matrix", err, given["password"], session.Token))
	}
	if a.token = login["token"]; a.token != "" {
		a.signOut(ctx)
	}
	login["token"], login["identitySecret"] = session.Token, identity.Secret
	return session.User[1:], login, nil
}

// signOut ends a device that is of no more use. If that fails it stays in the account's list, and no key is lost.
func (a *api) signOut(ctx context.Context) {
	_ = a.call(ctx, http.MethodPost, path("logout"), object{}, nil)
}

// claimIdentity makes the identity the account's own, unless that would replace the one of a person who uses the account.
func (a *api) claimIdentity(ctx context.Context, identity e2ee.Identity, proof object) error {
	dir, err := a.directory(ctx, identity.User)
	if err != nil || dir.Master(identity.User) == identity.Master() {
		return err
	}
	if personal, err := a.personal(ctx, identity.User); err != nil {
		return err
	} else if personal {
		return messenger.Rejection("That account is in rooms already, so it may be a person's, and the bot would replace its encryption identity. Register one for the bot alone.")
	}
	if err := a.call(ctx, http.MethodPut, botMark(identity.User), object{"bot": true}, nil); err != nil {
		return err
	}
	body, upload := identity.Published(), path("keys", "device_signing", "upload")
	err = a.call(ctx, http.MethodPost, upload, body, nil)
	if f := failureIn(err); f.status == http.StatusUnauthorized {
		if page := cmp.Or(f.Params["m.oauth"].URL, f.Params["org.matrix.cross_signing_reset"].URL); page != "" {
			return messenger.Rejection("Allow the bot's account a new encryption identity, then try again: " + render.Line(page, 200))
		}
		proof["session"], body["auth"] = f.Session, proof
		err = a.call(ctx, http.MethodPost, upload, body, nil)
	}
	return err
}

// botMark is the account data that says an account has been made a bot's.
func botMark(user string) string { return path("user", user, "account_data", "linco-tray.bot") }

// personal reports whether an account is in rooms, and has never been a bot of ours.
func (a *api) personal(ctx context.Context, user string) (bool, error) {
	if err := a.call(ctx, http.MethodGet, botMark(user), nil, nil); !refused(err) {
		return false, err
	}
	var joined struct {
		Rooms []string `json:"joined_rooms"`
	}
	err := a.call(ctx, http.MethodGet, path("joined_rooms"), nil, &joined)
	return len(joined.Rooms) > 0, err
}
