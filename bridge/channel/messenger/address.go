package messenger

import (
	"errors"
	"net/url"
	"strings"

	"linco-tray/bridge/loopback"
)

// CheckURL says why a server's address may not be sent a token.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(address, "?#") {
		return errors.New("The server's address must look like https://host.")
	}
	if u.Scheme == "http" && !loopback.Is(u.Hostname()) {
		return errors.New("An http:// address sends the token unencrypted, so it must be on this computer. Use https://.")
	}
	return nil
}
