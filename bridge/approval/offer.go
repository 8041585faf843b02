package approval

import (
	"net"
	"slices"
	"strings"
)

// Offer is one way to approve a request.
type Offer struct {
	Verdict Verdict `json:"verdict"`
	Label   string  `json:"label"`          // for a button, as plain text
	Word    string  `json:"word,omitempty"` // to type after `/allow CODE`; empty for the plain approval
}

// Approvals lists the ways to approve the request. The plain one comes first, then the one that saves most taps.
func (r Request) Approvals() []Offer {
	if r.Host != "" {
		return append([]Offer{{Verdict: Allow, Label: "Once"}}, r.Offers...)
	}
	all := append([]Offer{{Verdict: Allow, Label: "Approve"}}, r.Offers...)
	if r.CanRemember() {
		all = append(all, Offer{Verdict: AllowForChat, Label: "Approve for this chat", Word: "chat"})
	}
	return all
}

func (r Request) offers(v Verdict) bool {
	return slices.ContainsFunc(r.Approvals(), func(o Offer) bool { return o.Verdict == v })
}

// Grants are what a person has allowed a project's agents in auto mode, beyond the sandbox.
type Grants struct {
	Hosts   []string `json:"hosts,omitempty"`   // to connect to
	Folders []string `json:"folders,omitempty"` // to write in
	Tools   []string `json:"tools,omitempty"`   // of MCP servers and extensions, to call
}

// Names lists all that is allowed.
func (g Grants) Names() []string { return slices.Concat(g.Hosts, g.Folders, g.Tools) }

// IsHost reports whether text is a host's name in lower case or its address, with or without a port.
func IsHost(text string) bool {
	const longest = 260
	name := text
	if host, port, err := net.SplitHostPort(text); err == nil && port != "" && strings.Trim(port, "0123456789") == "" {
		name = host
	}
	return net.ParseIP(name) != nil || name != "" && len(text) <= longest && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}
