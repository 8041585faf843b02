package chat

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/safefile"
)

const lastFile = "last-answer.md"

// store holds a chat's record and its latest answer, and saves them in the chat's folder.
type store struct {
	chat    *Chat
	dir     string
	writing sync.Mutex // held while session.json is written, so that an older record cannot replace a newer

	mu            sync.Mutex
	rec           record
	unsavedAnswer string
}

func (s *store) load() error {
	path := filepath.Join(s.dir, recordFile)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("Cannot read this chat's saved state: %w. Fix its permissions on the computer.", err)
	}
	if err == nil {
		s.rec, err = parseRecord(data)
		if err != nil {
			// Its mode may have been stricter than the default.
			s.rec = record{Damaged: true, Mode: &policy.OwnMode{Mode: approval.Manual, Epoch: s.chat.hub.inForce.Load().Epoch}}
			if err := safefile.WriteFile(path+".damaged", data); err != nil {
				return fmt.Errorf("This chat's saved state is damaged, and cannot be put aside: %w. Check the computer's disk space.", err)
			}
		}
	}
	s.rec.Address = s.chat.addr
	s.rec.workspace = cmp.Or(s.rec.workspace, s.ownWorkspace())
	if current := s.chat.hub.inForce.Load(); current.Lapsed(s.chat.addr, s.rec.Mode) {
		s.rec.Mode = nil
		if current.Mode != approval.Yolo {
			s.rec.addNews("This chat's yolo mode has ended. Send `/approve yolo` to ask for it again.")
		}
	}
	return nil
}

func (s *store) ownWorkspace() string { return filepath.Join(s.dir, paths.Workspace) }

func (s *store) get() record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rec
}

// set changes the record in memory. Copies share its slices, so change must replace or append to them.
func (s *store) set(change func(*record)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.rec)
}

// update changes the record and saves it. The change holds even if that fails.
func (s *store) update(change func(*record)) error {
	s.set(change)
	return unsaved(s.save())
}

func (s *store) save() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	rec, path := s.get(), filepath.Join(s.dir, recordFile)
	doc := map[string]any{
		"sessionId": rec.Address.Key, "storageId": rec.Address.StorageID(), "agentType": rec.Address.Agent,
		"workspace": rec.workspace, "agentSessionId": nil, "approveMode": s.chat.Mode(),
		"lincoTray": rec, "updatedAt": time.Now().UTC(),
	}
	if rec.conversation != "" {
		doc["agentSessionId"] = rec.conversation
	}
	old, _ := os.ReadFile(path) // a new chat has none
	data, err := jsonedit.Merge(old, doc)
	if err != nil {
		return err
	}
	return safefile.WriteFile(path, data)
}

// saveAnswer saves the chat and its latest answer. It returns a line for the person if that fails.
func (s *store) saveAnswer(answer string) (problem string) {
	s.set(func(r *record) { r.AnsweredIn = r.workspace })
	err := cmp.Or(s.save(), safefile.WriteFile(filepath.Join(s.dir, lastFile), []byte(answer)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsavedAnswer = ""; err == nil {
		return ""
	}
	s.unsavedAnswer = answer
	return fmt.Sprintf("The computer could not save this chat (%v), so it may not resume after a restart. Check its disk space.", err)
}

// Last returns the chat's latest answer, or nothing if it has none.
func (t *Turn) Last() (string, error) {
	c := t.chat
	if rec := c.store.get(); rec.AnsweredIn != "" && rec.AnsweredIn != rec.workspace {
		t.Send(event.Moved{Dir: rec.AnsweredIn}) // so that the Filter knows whose secrets to look for
	}
	c.store.mu.Lock()
	answer := c.store.unsavedAnswer
	c.store.mu.Unlock()
	data, err := os.ReadFile(filepath.Join(c.store.dir, lastFile))
	if answer != "" || errors.Is(err, fs.ErrNotExist) {
		return answer, nil
	}
	return string(data), err
}
