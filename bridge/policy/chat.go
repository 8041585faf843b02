package policy

import (
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
)

const (
	maxOffered   = 3  // starts on one button, which must be read at a glance
	maxConfirmed = 20 // dangerous commands that are kept for a turn's end

	outsideSandbox = "runs outside the sandbox"
)

// Chat judges one chat's requests, by its mode and by what a person has approved for it.
type Chat struct {
	policy *Policy
	mode   func() approval.Mode
	dir    string

	mu        sync.Mutex
	memory    memory
	confirmed []approval.Request
	unlisted  int // confirmed past maxConfirmed
}

// Chat returns the judge for a chat. Its own folder, dir, is inside its boundary like the project.
// mode is read under the broker's lock, so it must not call the broker.
func (p *Policy) Chat(dir string, mode func() approval.Mode) *Chat {
	return &Chat{policy: p, mode: mode, dir: dir}
}

// Policy returns what holds for all chats.
func (c *Chat) Policy() *Policy { return c.policy }

// Judge implements approval.Judge.
func (c *Chat) Judge(r approval.Request) (approval.Request, approval.Ruling) {
	forPerson := r.LocalOnly || r.PersonOnly || r.Kind != approval.Permission && r.Kind != approval.Danger
	saidOutside := r.Outside
	grants := c.policy.Grants(r.Project)
	controlsApp := c.policy.label(&r, append(grants.Folders, c.dir))
	if forPerson {
		return r, nil
	}
	u := &ruling{chat: c, exact: exactKeys(r), autoConfirms: !controlsApp && !saidOutside && autoConfirms(r, grants)}
	u.leavesSandbox = r.Command != "" && !u.autoConfirms && !r.Enclosed && (r.Sandboxed || r.Unsandboxed)
	if r.CanRemember() && !r.Outside && !r.Unbounded {
		u.starts, u.edit = danger.Starts(r.Command), editsProject(r)
	}
	if host, _ := newHost(r.Fetches, grants); host != "" && c.mode() == approval.Auto {
		r.Host, r.Once = host, true
	}
	always := []approval.Offer{{Verdict: approval.AllowForProject, Label: "Always for this project", Word: "always"}}
	switch {
	case r.Host != "":
		r.Offers = always
	case c.mode() != approval.Auto:
		r.Offers = c.offers(u, r.Project)
	case u.leavesSandbox:
		r.Dangers, r.Once = append(r.Dangers, outsideSandbox), true
	case r.External && !slices.Contains(grants.Tools, r.Tool):
		r.Dangers, r.Once, r.Offers = append(r.Dangers, outsideSandbox), true, always
	}
	u.request = r
	return r, u
}

// autoConfirms reports whether a labelled request stays within what auto mode allows.
func autoConfirms(r approval.Request, grants approval.Grants) bool {
	switch {
	case r.Host != "":
		return slices.Contains(grants.Hosts, r.Host)
	case r.Fetches != "":
		host, named := newHost(r.Fetches, grants)
		return named && host == ""
	case r.Unsandboxed, r.External && !slices.Contains(grants.Tools, r.Tool):
		return false
	case r.Command == "":
		return !r.Outside && !slices.Contains(r.Dangers, runsLater)
	case r.Sandboxed: // the system refuses whatever else it tries
		return !danger.Irreversible(r.Dangers)
	}
	return !r.Outside && !r.Unbounded && len(r.Dangers) == 0
}

// offers returns the approvals that would spare the person more requests like this one.
func (c *Chat) offers(u *ruling, project string) []approval.Offer {
	if u.edit {
		return []approval.Offer{{Verdict: approval.AllowEdits, Label: "Allow edits in this project", Word: "edits"}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	missing := c.memory.missingStarts(project, u.starts)
	if len(missing) == 0 || len(missing) > maxOffered {
		return nil
	}
	return []approval.Offer{{Verdict: approval.AllowStarts, Label: "Allow " + strings.Join(missing, " …, ") + " …", Word: "similar"}}
}

// Confirmed returns the dangerous commands that auto mode has confirmed since the last call, and how many more there were.
func (c *Chat) Confirmed() (requests []approval.Request, more int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests, more, c.confirmed, c.unlisted = c.confirmed, c.unlisted, nil, 0
	return requests, more
}

// Remembered returns what has been approved for the chat in a project.
func (c *Chat) Remembered(project string) Remembered {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Remembered{Starts: slices.Clone(c.memory.starts[project]), Edits: c.memory.edits[project], Exact: len(c.memory.exact)}
}

// Forget drops all that was approved for the chat.
func (c *Chat) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.memory = memory{}
}

// ruling is what was found out about a request before the broker took its lock.
type ruling struct {
	chat         *Chat
	request      approval.Request
	autoConfirms bool
	// leavesSandbox marks a command that would run unconfined. In auto mode no earlier approval covers it,
	// since the agent may have rewritten the script or build file behind it without asking.
	leavesSandbox bool

	exact  []key
	starts []string // how each of its commands begins, if remembering those would cover it
	edit   bool     // it only edits ordinary files of the project
}

func (u *ruling) Decide() (approval.Answer, bool) {
	c, r := u.chat, u.request
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := approval.Answer{Verdict: approval.Allow, Origin: approval.Origin{Local: true}}
	switch mode := c.mode(); {
	case mode == approval.Yolo:
		answer.Origin.Via = "yolo mode"
	case mode == approval.Auto && u.autoConfirms:
		answer.Origin.Via, answer.Confined = approval.ViaAuto, r.Sandboxed
		c.noteConfirmed(r)
	case mode == approval.Auto && u.leavesSandbox:
		return approval.Answer{}, false
	case r.CanRemember() && c.memory.hasExact(u.exact),
		// In auto mode, these would let a command out of the sandbox unasked.
		mode != approval.Auto && len(u.starts) > 0 && len(c.memory.missingStarts(r.Project, u.starts)) == 0,
		mode != approval.Auto && u.edit && c.memory.edits[r.Project]:
		answer.Origin.Via = "approved for this chat"
	default:
		return approval.Answer{}, false
	}
	return answer, true
}

func (c *Chat) noteConfirmed(r approval.Request) {
	switch {
	case r.Command == "" || len(r.Dangers) == 0:
	case len(c.confirmed) < maxConfirmed:
		c.confirmed = append(c.confirmed, r)
	default:
		c.unlisted++
	}
}

func (u *ruling) Remember(verdict approval.Verdict) error {
	c, r := u.chat, u.request
	if verdict == approval.AllowForProject && r.Host == "" {
		return c.policy.addTool(r.Project, r.Tool)
	} else if verdict == approval.AllowForProject {
		return c.policy.addHost(r.Project, r.Host)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.memory.exact == nil {
		c.memory = memory{exact: map[key]bool{}, starts: map[string][]string{}, edits: map[string]bool{}}
	}
	switch verdict {
	case approval.AllowStarts:
		c.memory.starts[r.Project] = append(c.memory.starts[r.Project], c.memory.missingStarts(r.Project, u.starts)...)
	case approval.AllowEdits:
		c.memory.edits[r.Project] = true
	case approval.AllowForChat:
		for _, k := range u.exact {
			c.memory.exact[k] = true
		}
	}
	return nil
}
