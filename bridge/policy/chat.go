package policy

import (
	"sync"

	"linco-tray/bridge/approval"
)

// Chat judges one chat's requests, by its mode and by what a person has approved for it.
type Chat struct {
	policy *Policy
	mode   func() approval.Mode
	dir    string

	mu     sync.Mutex
	memory memory
}

// Chat returns the judge for a chat. Its own folder, dir, is inside its boundary like the project.
// mode is read under the broker's lock, so it must not call the broker.
func (p *Policy) Chat(dir string, mode func() approval.Mode) *Chat {
	return &Chat{policy: p, mode: mode, dir: dir}
}

// Judge implements approval.Judge.
func (c *Chat) Judge(r approval.Request) (approval.Request, approval.Ruling) {
	forPerson := r.LocalOnly || r.PersonOnly || r.Kind != approval.Permission && r.Kind != approval.Danger
	controlsApp := c.policy.label(&r, c.dir)
	if forPerson {
		return r, nil
	}
	return r, &ruling{chat: c, request: r, exact: exactKeys(r), controlsApp: controlsApp}
}

// Forget drops all that was approved for the chat.
func (c *Chat) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.memory = memory{}
}

// ruling is what was found out about a request before the broker took its lock.
type ruling struct {
	chat        *Chat
	request     approval.Request
	exact       []key
	controlsApp bool
}

func (u *ruling) Decide() (approval.Answer, bool) {
	u.chat.mu.Lock()
	defer u.chat.mu.Unlock()
	allow := func(via string) (approval.Answer, bool) {
		return approval.Answer{Verdict: approval.Allow, Origin: approval.Origin{Local: true, Via: via}}, true
	}
	switch mode := u.chat.mode(); {
	case mode == approval.Yolo, mode == approval.Auto && u.withinBoundary():
		return allow(string(mode) + " mode")
	case u.request.CanRemember() && u.chat.memory.hasExact(u.exact):
		return allow("approved for this chat")
	}
	return approval.Answer{}, false
}

// withinBoundary reports whether auto mode confirms the request.
func (u *ruling) withinBoundary() bool {
	r := u.request
	return !r.Outside && !r.Unbounded && !r.Unsandboxed && !u.controlsApp
}

func (u *ruling) Remember(verdict approval.Verdict) error {
	u.chat.mu.Lock()
	defer u.chat.mu.Unlock()
	if verdict == approval.AllowForChat {
		u.chat.memory.addExact(u.exact)
	}
	return nil
}
