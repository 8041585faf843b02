package policy

import (
	"net/url"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
)

// newHost returns the first host among a text's web addresses that is not allowed. named is false if the text has no
// address, or one that an agent might read otherwise than we do.
func newHost(text string, grants approval.Grants) (host string, named bool) {
	for word := range strings.FieldsSeq(text) {
		if !strings.Contains(word, "://") {
			continue
		}
		address, err := url.Parse(strings.TrimLeft(word, "([<\"'`"))
		if err != nil || address.User != nil || address.Scheme != "http" && address.Scheme != "https" || !approval.IsHost(hostKey(address.Host)) {
			return "", false
		}
		if named = true; host == "" && !slices.Contains(grants.Hosts, hostKey(address.Host)) {
			host = hostKey(address.Host)
		}
	}
	return host, named
}
