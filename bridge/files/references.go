package files

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/event"
)

const (
	maxReferences = 50
	maxLookups    = 200
)

var (
	// linkTarget matches what follows a link's text: <a target>, or one with balanced brackets, then perhaps a title.
	linkTarget = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^ *(<[^<>\n]+>|(?:[^()\n]|\([^()\n]*\))+?)(?: +"[^"\n]*")? *\)`)
	})
	// remoteTarget matches an anchor or an address, but not a drive letter or "file:12".
	remoteTarget = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^<?(#|//|mailto:|data:|tel:|[a-z][a-z0-9+.-]+://)`)
	})
)

// References returns the local files that an answer links to and that /get can send, each once.
func (r Roots) References(markdown string) []event.Reference {
	var refs []event.Reference
	tried := map[string]bool{}
	// Cutting at each link first keeps the work linear, however the brackets fall.
	_, links, _ := strings.Cut(markdown, "](")
	for piece := range strings.SplitSeq(links, "](") {
		if len(refs) == maxReferences || len(tried) == maxLookups {
			break
		}
		line, _, _ := strings.Cut(piece[:min(len(piece), maxArgument)], "\n")
		match := linkTarget().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		target := match[1]
		if tried[target] || remoteTarget().MatchString(target) && !strings.HasPrefix(strings.ToLower(strings.TrimPrefix(target, "<")), "file:") {
			continue
		}
		tried[target] = true
		o, err := r.Open(target)
		if err != nil {
			continue
		}
		o.Close()
		if o.Class != OwnCredentials && !slices.Contains(refs, o.Reference) {
			refs = append(refs, o.Reference)
		}
	}
	return refs
}
