// Package policy decides which requests need a person. It holds what each mode confirms, what a person has already
// approved, and the boundary of a chat. The broker takes no request without one of its judges.
package policy

import (
	"cmp"
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

const runsLater = danger.Later

// Policy is what holds for every chat. As a judge it labels a request, and leaves the answer to a person.
type Policy struct {
	UserHome string
	Own      []string // linco-tray's own folders, which no mode but yolo lets an agent touch unasked; the first holds its data
	// Audit, if set, gets each change to a project's hosts and folders that is not the answer to a request.
	Audit func(approval.Record)
}

// Judge implements approval.Judge for a request that belongs to no chat.
func (p *Policy) Judge(r approval.Request) (approval.Request, approval.Ruling) {
	p.label(&r, nil)
	return r, nil
}

// Secrets finds the files that no chat is shown, for an agent that works in dir.
func (p *Policy) Secrets(dir string) danger.Secrets {
	return danger.Secrets{Dir: dir, Home: p.UserHome, Own: p.Own}
}

// label adds to a request its dangers, and whether it leaves the project and the other folders.
// It reports whether the request could change linco-tray itself.
func (p *Policy) label(r *approval.Request, folders []string) (controlsApp bool) {
	if r.Kind == approval.Trust || r.Kind == approval.Bypass {
		r.LocalOnly = true
	}
	if r.Kind != approval.Permission {
		return false
	}
	r.Paths = slices.Clone(r.Paths)
	area := boundary{home: p.UserHome, project: r.Project, folders: folders}
	dangers := slices.Clone(r.Dangers)
	if r.Command != "" {
		area.locate(r)
		dangers = slices.Concat(r.Dangers, danger.Command(r.Command))
		controlsApp = slices.ContainsFunc(p.Own, func(home string) bool { return danger.ControlsApp(r.Command, home) })
	}
	for _, path := range r.Paths {
		if r.Command == "" && r.Diff != "" && area.runsLater(path) {
			dangers = append(dangers, runsLater)
		}
		path = paths.RealFrom(path, r.Project)
		if reason := danger.Path(path); reason != "" {
			dangers = append(dangers, reason)
		}
		controlsApp = controlsApp || slices.ContainsFunc(p.Own, func(home string) bool { return danger.AppState(path, home) })
		r.Outside = r.Outside || !area.holds(path)
	}
	if controlsApp {
		dangers = append(dangers, "can change linco-tray's own approvals or settings")
		r.LocalOnly = true // or a chat could have its agent grant it trust and yolo
	}
	markSecret(r, p.Secrets(cmp.Or(r.Dir, r.Project)))
	r.Dangers = nil
	for _, reason := range dangers {
		if !slices.Contains(r.Dangers, reason) {
			r.Dangers = append(r.Dangers, reason)
		}
	}
	r.Once = r.Once || len(r.Dangers) > 0 || r.Host != ""
	return controlsApp
}
