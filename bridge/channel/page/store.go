package page

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/safefile"
)

const listFile = "chats.json"

func (ch *chat) file() string { return ch.Address().StorageID() + ".json" }

// saveLaterLocked has Run save the chat, and then confirm the delivery of the ended turns.
func (c *Channel) saveLaterLocked(ch *chat, ended ...channel.Turn) {
	c.unsaved[ch] = append(c.unsaved[ch], ended...)
	c.notifyLocked()
	nudge.Send(c.save)
}

// saveNow saves a change to the list of chats. If that fails, Run tries again with the next change.
func (c *Channel) saveNow(ch *chat) error {
	err := c.saveChat(ch)
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.saveLaterLocked(ch)
	return fmt.Errorf("The list of chats could not be saved: %w. Check the computer's disk.", err)
}

// flush saves what has changed.
func (c *Channel) flush(host channel.Host) {
	c.mu.Lock()
	unsaved := c.unsaved
	c.unsaved = map[*chat][]channel.Turn{}
	c.mu.Unlock()

	failed := map[*chat][]channel.Turn{}
	for ch, ended := range unsaved {
		if err := c.saveChat(ch); err != nil {
			c.log.Warn("could not save a chat of the page", "error", err)
			failed[ch] = ended
			continue
		}
		for _, t := range ended {
			host.Delivered(t)
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for ch, ended := range failed { // tried again with the next change
		c.unsaved[ch] = append(c.unsaved[ch], ended...)
	}
	if len(c.watchers) > 0 {
		return
	}
	for _, ch := range c.chats {
		if _, dirty := c.unsaved[ch]; !dirty && !slices.ContainsFunc(ch.turns, func(t *Turn) bool { return t.State.Open() }) {
			ch.turns, ch.loaded = nil, false
		}
	}
}

func (c *Channel) saveChat(ch *chat) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	c.mu.Lock()
	list := c.listLocked()
	removed, file := ch.removed, ch.file()
	c.loadTurnsLocked(ch)
	turns := make([]Turn, len(ch.turns))
	for i, t := range ch.turns {
		turns[i] = *t
		turns[i].Parts = slices.Clone(t.Parts)
	}
	c.mu.Unlock()

	if err := c.write(listFile, list); err != nil {
		return err
	}
	if !removed {
		return c.write(file, turns)
	}
	if err := os.Remove(filepath.Join(c.dir, file)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *Channel) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return safefile.WriteFile(filepath.Join(c.dir, name), data)
}

// read returns a saved list. A file that cannot be read is set aside, so that the next save does not destroy it.
func read[T any](c *Channel, name string) []T {
	path := filepath.Join(c.dir, name)
	var saved []T
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.log.Warn("setting aside an unreadable record of the page", "file", path, "error", errors.Join(err, safefile.Rename(path, path+".broken")))
		return nil
	}
	return saved
}

func (c *Channel) loadListLocked() {
	if c.listed {
		return
	}
	c.listed = true
	// Open has added chats without the saved list. Those that the list lacks were removed, and an outcome must not bring them back.
	unlisted := c.chats
	c.chats = map[string]*chat{}
	for _, saved := range read[Chat](c, listFile) {
		ch := cmp.Or(unlisted[saved.Key], &chat{})
		ch.Chat, c.chats[saved.Key] = saved, ch
		delete(unlisted, saved.Key)
	}
	for _, ch := range unlisted {
		ch.removed = true
	}
}

// loadTurnsLocked puts the saved turns before those that Open, which may not read files, has added meanwhile.
func (c *Channel) loadTurnsLocked(ch *chat) {
	if ch.loaded {
		return
	}
	ch.loaded = true
	var turns []*Turn
	for _, saved := range read[Turn](c, ch.file()) {
		t := ch.turn(saved.ID)
		if t != nil { // its outcome followed a restart
			t.Time, t.Prompt, t.Attachments, t.Size = saved.Time, saved.Prompt, saved.Attachments, t.Size+len(saved.Prompt)
			if !saved.State.Open() { // for the second time, and without the steps
				t.Parts, t.Size = saved.Parts, saved.Size
			} else { // the steps come first, and so does the text unless the outcome has the whole of it
				earlier := slices.DeleteFunc(saved.Parts, func(p Part) bool { return p.Kind == Text && t.State == TurnState(event.Completed) })
				t.Parts, t.Size = append(earlier, t.Parts...), t.Size+saved.Size-len(saved.Prompt)
			}
			ch.turns = slices.DeleteFunc(ch.turns, func(other *Turn) bool { return other == t })
		} else if t = &saved; t.State.Open() {
			t.State, t.News = TurnState(event.Failed), ""
			t.add(Part{Kind: Notice, Text: "The app stopped during this turn."})
		}
		c.touchLocked(t)
		for i := range t.Parts {
			t.Parts[i].Index, t.Parts[i].revision = i, t.revision
		}
		turns = append(turns, t)
	}
	if ch.turns = append(turns, ch.turns...); len(ch.turns) > 0 {
		ch.trim()
	}
}
