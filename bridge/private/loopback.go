package private

import "net/netip"

// Loopback reports whether a URL's host is this computer, the only place to which a secret may go unencrypted.
func Loopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}
