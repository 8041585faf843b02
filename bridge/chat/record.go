package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/policy"

	"github.com/tidwall/gjson"
)

const recordFile = "session.json"

var byteOrderMark = []byte("\uFEFF")

// record is what a chat keeps in session.json. The exported fields are our own block in it; the folder and the
// conversation stand where linco-connect has them, and every other key is kept as it was.
type record struct {
	Address channel.Address `json:"address,omitzero"`
	// Damaged is set from when the file could not be read until a project is chosen again.
	Damaged       bool            `json:"damaged,omitempty"`
	Title         string          `json:"title,omitempty"`
	Mode          *policy.OwnMode `json:"approval,omitempty"`
	Model         string          `json:"model,omitempty"`
	Effort        string          `json:"effort,omitempty"`
	Profile       string          `json:"profile,omitempty"`
	Original      string          `json:"original,omitempty"`
	Usage         Usage           `json:"usage"`
	ToldUntrusted string          `json:"toldUntrusted,omitempty"`
	ToldNoSandbox string          `json:"toldNoSandbox,omitempty"`
	ToldUnasked   bool            `json:"toldUnasked,omitempty"`
	News          []news          `json:"news,omitempty"`
	ForAgent      []string        `json:"forAgent,omitempty"`   // notes that go in front of the next prompt
	AnsweredIn    string          `json:"answeredIn,omitempty"` // the project of the latest answer
	// Commands are the agent's own, as it last listed them.
	Commands []agent.Command `json:"agentCommands,omitempty"`
	Previous Place           `json:"previous,omitzero"`
	Untold   string          `json:"untold,omitempty"` // where earlier versions kept news

	workspace, conversation string
	key                     string // Address.Key, which earlier versions saved without the rest
}

// Place is a conversation in its folder.
type Place struct {
	Dir          string `json:"dir"`
	Conversation string `json:"conversation"`
	Title        string `json:"title,omitempty"`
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

// stored is the part of session.json that says where and how the chat works.
// linco-connect's approveMode is not read: it wrote "auto" unasked.
type stored struct {
	Workspace    string  `json:"workspace"`
	Conversation string  `json:"agentSessionId"`
	Ours         *record `json:"lincoTray"`
}

// storedByConnect is what a chat takes over from linco-connect, if it can be read.
type storedByConnect struct {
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
	data = bytes.TrimPrefix(data, byteOrderMark)
	var rec record
	var s *stored
	if err := json.Unmarshal(data, &s); err != nil {
		return rec, err
	}
	if s == nil || s.Workspace != "" && !filepath.IsAbs(s.Workspace) {
		return rec, errors.New("it names no usable folder")
	}
	if s.Ours != nil {
		rec = *s.Ours
	} else {
		var old storedByConnect
		_ = json.Unmarshal(data, &old) // a value of another type spoils only itself
		rec.Profile, rec.Model = cmp.Or(old.OpenClawAgent, old.HermesProfile), cmp.Or(old.OpenClawModel, old.HermesModel)
		for _, h := range old.History {
			if h.ID == s.Conversation {
				rec.Title, rec.Usage = h.FirstMessage, h.Usage
				rec.Usage.Turns = h.MessageCount
			}
		}
	}
	if rec.Mode != nil {
		rec.Mode.Mode, _ = approval.ParseMode(string(rec.Mode.Mode))
	}
	if rec.Untold != "" {
		rec.News, rec.Untold = append(rec.News, news{Text: rec.Untold}), ""
	}
	rec.workspace, rec.conversation, rec.key = s.Workspace, s.Conversation, gjson.GetBytes(data, "sessionId").String()
	return rec, nil
}

// peek reads a chat's record without loading the chat. One that cannot be read is empty.
func peek(dir string) record {
	data, _ := os.ReadFile(filepath.Join(dir, recordFile))
	rec, _ := parseRecord(data)
	return rec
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
