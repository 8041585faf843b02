// Package bot signs the bot in to a test homeserver. It stands apart from package matrix, which the adapter's own tests import.
package bot

import (
	"context"
	"testing"

	"linco-tray/app/dev/testkit/matrix"
	"linco-tray/app/dev/testkit/need"
	adapter "linco-tray/bridge/channel/matrix"
	"linco-tray/bridge/channel/messenger"
)

// Account returns the bot's name, and "channels" for config.json with one person paired.
func Account(t testing.TB, homeserver, agent, person string) (name string, channels map[string]any) {
	type object = map[string]any
	name, login, err := adapter.Kind.Check(context.Background(), messenger.Login{"homeserver": homeserver, "userId": matrix.Bot, "password": matrix.Password})
	need.Must(t, err)
	account := object{"enabled": true, "users": object{person: "Ann"}}
	for key, value := range login {
		account[key] = value
	}
	return name, object{"matrix": object{"agents": object{agent: object{"accounts": object{name: account}}}}}
}
