package tools

import (
	"fmt"

	"linco-tray/lsp/sweep"
)

// doubts are a sweep's, as results show them.
type doubts struct {
	places    []string // PATH:LINE
	reasons   []string // each with its first place
	keepsName bool     // at every place, the doubt is that the old name stays
	taken     []string // the places that have a rename's new name already
}

func (v view) describe(all []sweep.Doubt) doubts {
	d, seen := doubts{keepsName: true}, map[sweep.Reason]bool{}
	for _, doubt := range all {
		at := fmt.Sprintf("%s:%d", shortName(v.project, doubt.Path), doubt.Line)
		if d.places = append(d.places, at); !seen[doubt.Reason] {
			seen[doubt.Reason], d.reasons = true, append(d.reasons, at+": "+string(doubt.Reason))
		}
		if doubt.Reason == sweep.Taken {
			d.taken = append(d.taken, at)
		}
		d.keepsName = d.keepsName && doubt.Reason.KeepsOldName()
	}
	return d
}

func (d doubts) any() bool { return len(d.places) > 0 }

// summary words a rename's doubts.
func (d doubts) summary() string {
	if len(d.taken) == len(d.places) {
		return "The new name is already in use at " + someOf(d.taken, 10)
	}
	if d.keepsName {
		return "The old name stays at " + someOf(d.places, 10)
	}
	return "It may be wrong at " + someOf(d.places, 10)
}

// advice is the next step after a rename that is refused.
func (d doubts) advice() string {
	const override = "To write it all the same, and see to those places yourself, make the same call with this previewId and allowIncomplete: true."
	if len(d.taken) > 0 {
		return "Choose another name. " + override
	}
	return override
}
