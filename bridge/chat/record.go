package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
)

const (
	recordFile = "session.json"
	lastFile   = "last-answer.md"
)

// record is what a chat keeps in session.json. The exported fields are our own block in it; the folder and the
// conversation stand where linco-connect has them, and every other key is kept as it was.
type record struct {
	Title         string      `json:"title,omitempty"`
	Mode          *chosenMode `json:"approval,omitempty"`
	Model         string      `json:"model,omitempty"`
	Effort        string      `json:"effort,omitempty"`
	Profile       string      `json:"profile,omitempty"`
	Original      string      `json:"original,omitempty"`
	Usage         Usage       `json:"usage"`
	ToldUntrusted string      `json:"toldUntrusted,omitempty"`
	ToldUnasked   bool        `json:"toldUnasked,omitempty"`
	Untold        string      `json:"untold,omitempty"` // news from when the app last shut down

	workspace, conversation string
	rest                    map[string]json.RawMessage
}

// Usage is what a conversation has used.
type Usage struct {
	Turns      int64 `json:"turns"`
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	CacheRead  int64 `json:"cacheReadTokens"`
	CacheWrite int64 `json:"cacheCreationTokens"`
}

func (u *Usage) add(e event.Usage) {
	u.Input += e.Input
	u.Output += e.Output
	u.CacheRead += e.CacheRead
	u.CacheWrite += e.CacheWrite
}

// stored is the part of session.json that is read. linco-connect's approveMode is not: it wrote "auto" unasked.
type stored struct {
	Workspace    string  `json:"workspace"`
	Conversation string  `json:"agentSessionId"`
	Ours         *record `json:"lincoTray"`

	OpenClawAgent string `json:"openclawAgentId"`
	HermesProfile string `json:"hermesProfile"`
	OpenClawModel string `json:"openclawModelOverride"`
	HermesModel   string `json:"hermesModelOverride"`
	History       []struct {
		ID           string `json:"id"`
		FirstMessage string `json:"firstMessage"`
		MessageCount int64  `json:"messageCount"`
		Usage        Usage  `json:"usage"`
	} `json:"agentSessionHistory"`
}

func parseRecord(data []byte) (record, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var rec record
	var rest map[string]json.RawMessage
	if err := json.Unmarshal(data, &rest); err != nil {
		return rec, err
	}
	// The file is valid JSON, so this fails only on a value of another type, and reads the others all the same.
	var s stored
	_ = json.Unmarshal(data, &s)
	if s.Ours != nil {
		rec = *s.Ours
	} else {
		rec.Profile, rec.Model = cmp.Or(s.OpenClawAgent, s.HermesProfile), cmp.Or(s.OpenClawModel, s.HermesModel)
		for _, h := range s.History {
			if h.ID == s.Conversation {
				rec.Title, rec.Usage = h.FirstMessage, h.Usage
				rec.Usage.Turns = h.MessageCount
			}
		}
	}
	if rec.Mode != nil {
		rec.Mode.Mode, _ = approval.ParseMode(string(rec.Mode.Mode))
	}
	if filepath.IsAbs(s.Workspace) {
		rec.workspace = s.Workspace
	}
	rec.conversation, rec.rest = s.Conversation, rest
	return rec, nil
}

// peek reads a chat's record without loading the chat. One that cannot be read is empty.
func peek(dir string) record {
	data, _ := os.ReadFile(filepath.Join(dir, recordFile))
	rec, _ := parseRecord(data)
	return rec
}

func (h *Hub) chatDir(addr channel.Address) string {
	return paths.Chat(h.deps.Home, addr.Agent, addr.StorageID())
}

func load(h *Hub, addr channel.Address) (*Chat, error) {
	c := &Chat{
		hub: h, addr: addr, id: addr.ID(), dir: h.chatDir(addr),
		setup: h.config.Load().Agents[addr.Agent], later: map[string]*pending{}, grants: map[string]time.Time{},
	}
	c.rules = h.rules.Chat(c.dir, c.Mode)
	path := filepath.Join(c.dir, recordFile)
	data, err := os.ReadFile(path)
	if err == nil {
		if c.rec, err = parseRecord(data); err != nil {
			err = safefile.Rename(path, path+".damaged")
			c.addNews(fmt.Sprintf("This chat's saved state was damaged, so it starts afresh. The old file is %s.", Code(path+".damaged")))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("Cannot read this chat's saved state: %w. Fix its permissions on the computer.", err)
	}
	c.rec.workspace = cmp.Or(c.rec.workspace, c.ownWorkspace())
	if c.rec.Untold != "" {
		c.addNews(c.rec.Untold)
		c.rec.Untold = ""
	}
	if policy := h.policy.Load(); policy.lapsed(addr, c.rec.Mode) {
		c.rec.Mode = nil
		if policy.Mode != approval.Yolo {
			c.addNews("This chat's yolo mode has ended. Send `/approve yolo` to ask for it again.")
		}
	}
	c.mode.Store(c.rec.Mode)
	return c, nil
}

func (c *Chat) save() error {
	c.saveMu.Lock()
	defer c.saveMu.Unlock()
	c.mu.Lock()
	rec := c.rec
	c.mu.Unlock()
	rec.Mode = c.mode.Load()

	doc := map[string]any{}
	for key, value := range rec.rest {
		doc[key] = value
	}
	doc["sessionId"], doc["storageId"], doc["agentType"] = c.addr.Key, c.addr.StorageID(), c.addr.Agent
	doc["workspace"], doc["agentSessionId"], doc["approveMode"] = rec.workspace, nil, c.Mode()
	doc["lincoTray"], doc["updatedAt"] = rec, time.Now().UTC()
	if rec.conversation != "" {
		doc["agentSessionId"] = rec.conversation
	}
	data, err := json.MarshalIndent(doc, "", "  ")
	if err != nil {
		return err
	}
	return c.write(recordFile, append(data, '\n'))
}

func (c *Chat) write(name string, data []byte) error {
	return safefile.WriteFile(filepath.Join(c.dir, name), data)
}

// keep saves the chat and its latest answer. It returns a line for the person if that fails.
func (c *Chat) keep(answer string) string {
	c.mu.Lock()
	c.unkept = answer
	c.mu.Unlock()
	if err := cmp.Or(c.save(), c.write(lastFile, []byte(answer))); err != nil {
		return fmt.Sprintf("The computer could not save this chat (%v), so it may not resume after a restart. Check its disk space.", err)
	}
	c.mu.Lock()
	c.unkept = ""
	c.mu.Unlock()
	return ""
}

// Last returns the chat's latest answer, or nothing if it has none.
func (c *Chat) Last() (string, error) {
	c.mu.Lock()
	unkept := c.unkept
	c.mu.Unlock()
	if unkept != "" {
		return unkept, nil
	}
	data, err := os.ReadFile(filepath.Join(c.dir, lastFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

// SavedProjects lists the project folders of the chats saved under home.
func SavedProjects(home string) []string {
	chats, _ := fs.Glob(os.DirFS(home), paths.Chats)
	var dirs []string
	for _, dir := range chats {
		if rec := peek(filepath.Join(home, dir)); rec.workspace != "" {
			dirs = append(dirs, rec.workspace)
		}
	}
	return dirs
}
