package page

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/files"
	"linco-tray/bridge/render"
)

const titleRunes = 60

// Draft is a message on its way in. End it with Send or Discard.
type Draft struct {
	c     *Channel
	host  channel.Host
	chat  Chat
	files []channel.Attachment
	total int64
}

// Compose begins a message to a chat.
func (c *Channel) Compose(key string) (*Draft, error) {
	found, host, err := c.reach(key)
	if err != nil {
		return nil, err
	}
	return &Draft{c: c, host: host, chat: found}, nil
}

// Attach streams a file to the host's spool. It stops reading at the first byte over a limit.
func (d *Draft) Attach(name, mime string, content io.Reader) error {
	limits := d.host.Limits()
	if len(d.files) >= limits.Count {
		return fmt.Errorf("A message can carry %d files at most. Send the rest in another.", limits.Count)
	}
	spool, err := d.host.Spool()
	if err != nil {
		return fmt.Errorf("%s could not be saved: %w", name, err)
	}
	size, err := io.Copy(spool, io.LimitReader(content, min(limits.FileBytes, limits.TotalBytes-d.total)+1))
	d.files = append(d.files, channel.Attachment{Name: name, MIME: mime, Path: spool.Name(), Size: size})
	d.total += size
	switch err = errors.Join(err, spool.Close()); {
	case err != nil:
		return fmt.Errorf("%s could not be saved: %w", name, err)
	case size > limits.FileBytes:
		return fmt.Errorf("%s is over the limit of %s for one file. Name its path in the message instead.", name, channel.Size(limits.FileBytes))
	case d.total > limits.TotalBytes:
		return fmt.Errorf("The files are over the limit of %s for one message. Send fewer at once.", channel.Size(limits.TotalBytes))
	}
	return nil
}

// Discard removes the files of a message that was not sent. After Send it does nothing.
func (d *Draft) Discard() {
	for _, f := range d.files {
		os.Remove(f.Path)
	}
	d.files = nil
}

// Send hands the message to the bridge. The sender chooses its id, so that sending it again runs nothing twice.
func (d *Draft) Send(id, text string) error {
	defer d.Discard()
	// Refused here, the message stays in the sender's box. The chat would refuse it only as its outcome.
	if err := files.Check(d.files, d.host.Limits()); err != nil {
		return err
	}
	t := &Turn{ID: id, Time: time.Now(), Prompt: text, State: Waiting, Size: partOverhead + len(text)}
	for _, f := range d.files {
		t.Attachments = append(t.Attachments, f.Name)
	}
	if isNew, err := d.c.record(d.chat.Key, t); !isNew {
		return err
	}
	attached := d.files
	d.files = nil
	d.host.Receive(channel.Message{Turn: channel.Turn{Chat: d.chat.Address(), ID: id}, Text: text, Files: attached})
	return nil
}

func (c *Channel) record(key string, t *Turn) (isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch := c.chats[key]
	switch {
	case ch == nil:
		return false, errNoChat
	case c.host == nil:
		return false, errNotRunning
	}
	if c.loadTurnsLocked(ch); ch.turn(t.ID) != nil {
		return false, nil
	}
	ch.turns = append(ch.turns, t)
	ch.Active = t.Time
	// A command makes a poor title, so it stands only until the first prompt.
	if title := titleOf(t); ch.Title == "" || ch.Title[0] == '/' && title[0] != '/' {
		ch.Title = title
	}
	c.touchLocked(t)
	c.saveLaterLocked(ch)
	return true, nil
}

func titleOf(t *Turn) string {
	line, _, _ := strings.Cut(strings.TrimSpace(t.Prompt), "\n")
	return render.Shorten(cmp.Or(line, strings.Join(t.Attachments, ", "), "Untitled"), titleRunes)
}
