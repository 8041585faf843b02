package approval

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// Scope is one chat's standing with the broker: its mode, and what a person has approved for it.
type Scope struct {
	// Mode is read each time that a request is judged. It must not call the broker.
	Mode func() Mode
	// Dir is the chat's own folder, which is inside its boundary like the project.
	Dir string

	approved map[key]bool // guarded by the broker's lock
}

// key stands for one exact command or file.
type key [sha256.Size]byte

// policy is what the broker found out about a request before it took its lock.
type policy struct {
	scope      *Scope
	keys       []key
	controlsUs bool
	forPerson  bool // no mode answers it
}

// assess labels a request with its dangers and with whether it leaves the project.
func assess(r *Request, scope *Scope, homes []string) *policy {
	p := &policy{scope: scope}
	if r.Kind == Trust || r.Kind == Bypass {
		r.LocalOnly = true
	}
	p.forPerson = r.LocalOnly || r.PersonOnly || r.Kind != Permission && r.Kind != Danger
	if r.Kind != Permission {
		return p
	}
	dangers := slices.Clone(r.Dangers)
	if r.Command != "" {
		dangers = append(dangers, danger.Command(r.Command)...)
		p.controlsUs = slices.ContainsFunc(homes, func(home string) bool { return danger.ControlsUs(r.Command, home) })
	}
	real := make([]string, len(r.Paths))
	for i, path := range r.Paths {
		real[i] = paths.RealFrom(path, r.Project)
		reason, ours := danger.Path(real[i]), slices.ContainsFunc(homes, func(home string) bool { return danger.OurState(real[i], home) })
		if reason != "" {
			dangers = append(dangers, reason)
		}
		p.controlsUs = p.controlsUs || ours
		if !paths.Inside(real[i], r.Project) && (scope == nil || !paths.Inside(real[i], scope.Dir)) {
			r.Outside = true
		}
	}
	if p.controlsUs {
		dangers = append(dangers, "can change linco-tray's own approvals or settings")
		r.LocalOnly = true // or a chat could have its agent grant it trust and yolo
	}
	r.conceal(secretsIn(cmp.Or(r.Dir, r.Project), homes))
	r.Dangers = nil
	for _, reason := range dangers {
		if !slices.Contains(r.Dangers, reason) {
			r.Dangers = append(r.Dangers, reason)
		}
	}
	r.Once = r.Once || len(r.Dangers) > 0
	p.keys = keysOf(*r, real)
	return p
}

// keysOf names what "Approve for this chat" covers: the command in its folder, each file, or else the tool with these very arguments.
func keysOf(r Request, realPaths []string) []key {
	sum := func(what, which string) key {
		return sha256.Sum256(fmt.Appendf(nil, "%q %t %q %q", r.Project, r.Outside, what, which))
	}
	if r.Command != "" {
		return []key{sum("command in "+r.Dir, r.Command)}
	}
	if len(realPaths) == 0 {
		return []key{sum("tool "+r.Tool, r.Detail+r.Diff)}
	}
	what := "file " + r.Tool
	if r.Diff != "" {
		what = "edit"
	}
	keys := make([]key, len(realPaths))
	for i, path := range realPaths {
		keys[i] = sum(what, path)
	}
	return keys
}

// decide answers a request that needs no person.
func (p *policy) decide(r Request) (Answer, bool) {
	if p.scope == nil || p.forPerson {
		return Answer{}, false
	}
	if mode := p.scope.Mode(); mode == Yolo || mode == Auto && !r.Outside && !r.Unbounded && !r.Unsandboxed && !p.controlsUs {
		return Answer{Verdict: Allow, Origin: Origin{Local: true, Via: string(mode) + " mode"}}, true
	}
	if r.CanRemember() && !slices.ContainsFunc(p.keys, func(k key) bool { return !p.scope.approved[k] }) {
		return Answer{Verdict: Allow, Origin: Origin{Local: true, Via: "approved for this chat"}}, true
	}
	return Answer{}, false
}

func (p *policy) remember(r Request) bool {
	if p.scope == nil || !r.CanRemember() {
		return false
	}
	if p.scope.approved == nil {
		p.scope.approved = map[key]bool{}
	}
	for _, k := range p.keys {
		p.scope.approved[k] = true
	}
	return true
}
