package matrix

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"linco-tray/bridge/channel/matrix/device"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
)

// signIn exchanges the password for a new device's token, and signs out the device that this replaces.
func signIn(ctx context.Context, given messenger.Login) (name string, _ messenger.Login, _ error) {
	login, _, err := read(given)
	if err != nil {
		return "", nil, err
	} else if given["password"] == "" {
		return "", nil, errors.New("The bot's password is missing.")
	}
	server := homeserver.New(login["homeserver"], "", "")
	defer server.Close()
	proof := func() object {
		return object{"type": "m.login.password", "identifier": object{"type": "m.id.user", "user": login["userId"]}, "password": given["password"]}
	}
	var session struct {
		Token string `json:"access_token"`
		User  string `json:"user_id"`
	}
	request := proof()
	request["initial_device_display_name"] = "linco-tray"
	switch err = server.Call(ctx, http.MethodPost, homeserver.Path("login"), request, &session); {
	case homeserver.FailureIn(err).Status == http.StatusNotFound, err == nil && (session.Token == "" || !validAccount(session.User)):
		return "", nil, errors.New("No Matrix homeserver answers at that address. Your Matrix app shows the right one under Help & About.")
	case refused(err):
		return "", nil, fmt.Errorf("The homeserver refuses the sign-in: %s. Check the account and its password.", messenger.Describe(err, given["password"]))
	case err != nil:
		return "", nil, errors.New(messenger.Explain("Matrix", err, given["password"]))
	}

	server.User, server.Token = session.User, session.Token
	secret := cmp.Or(login["identitySecret"], rand.Text()+rand.Text())
	if err = device.New(server, secret, nil).ClaimIdentity(ctx, proof()); err != nil {
		signOut(ctx, server)
		return "", nil, errors.New(messenger.Explain("Matrix", err, given["password"], session.Token))
	}
	if server.Token = login["token"]; server.Token != "" {
		signOut(ctx, server)
	}
	login["userId"], login["token"], login["identitySecret"] = session.User, session.Token, secret
	return session.User[1:], login, nil
}

// signOut ends a device that is of no more use. If that fails it stays in the account's list, and no key is lost.
func signOut(ctx context.Context, server *homeserver.Client) {
	_ = server.Call(ctx, http.MethodPost, homeserver.Path("logout"), object{}, nil)
}
