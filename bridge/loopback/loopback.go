// Package loopback knows which addresses stay on this computer.
package loopback

import "net/netip"

// Is reports whether a URL's host is this computer, the only place to which a secret may go unencrypted.
func Is(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}
