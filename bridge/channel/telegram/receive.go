package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"

	"linco-tray/bridge/channel"
)

func routeOf(m *incoming) route {
	to := route{Chat: m.Chat.ID, Message: m.ID}
	if m.From != nil {
		to.User = m.From.ID
	}
	// Outside a forum, the thread's id only marks a chain of replies.
	if m.InTopic {
		to.Topic = m.Thread
	}
	return to
}

// receive passes on what a paired person sent, which may have come in several parts.
func (c *Channel) receive(ctx context.Context, parts []*incoming) {
	first, to := parts[0], routeOf(parts[0])
	var texts []string
	var attachments []channel.Attachment
	for _, m := range parts {
		if text := textOf(m); text != "" {
			texts = append(texts, text)
		}
		if file, ok := fileOf(m); ok {
			attachments = append(attachments, c.attachment(file))
		}
	}
	text, ours := c.untangle(strings.Join(texts, "\n"))
	unreadable := first.Sticker != nil || first.Location != nil || first.Contact != nil || first.Poll != nil || first.Dice != nil || first.Rich != nil
	// The rest are notices, such as that a topic was made.
	if !ours || text == "" && len(attachments) == 0 && !unreadable || c.claim(first) || !c.admit(ctx, to) {
		return
	}
	if first.Forwarded != nil && text != "" { // someone else's words are never a command
		text = "Forwarded message:\n" + text
	}
	if len(attachments) == 0 && c.answerByReply(to, first.ReplyTo, text) {
		return
	}
	c.submit(to, fmt.Sprintf("%d:%d", to.Chat, first.ID), text, attachments)
}

// submit runs what a person typed, or what a button stands for.
func (c *Channel) submit(to route, id, text string, attachments []channel.Attachment) {
	name, rest := splitCommand(text)
	if rest != "" {
		to.Command = fmt.Sprintf("%.32s", name)
	}
	switch {
	case len(attachments) == 0 && name == "start":
		c.say(to, c.greeting(to))
	case len(attachments) == 0 && name == useCommand:
		c.use(to, rest)
	default:
		c.host.Receive(channel.Message{Turn: c.turn(to, id), Text: text, Files: attachments})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.lane(to.Chat).offered {
		c.spawn(func() { c.offerCommands(to) })
	}
}

// splitCommand returns a command's name in lower case and its arguments, or nothing if the text is none.
func splitCommand(text string) (name, rest string) {
	text, ok := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !ok {
		return "", ""
	}
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		text, rest = text[:i], strings.TrimSpace(text[i:])
	}
	return strings.ToLower(text), rest
}

// untangle takes the bot's name out of a text, and spells a command as the bridge does. It is not ours if it is a
// command for another bot.
func (c *Channel) untangle(text string) (_ string, ours bool) {
	if mention := "@" + c.username + " "; len(text) > len(mention) && strings.EqualFold(text[:len(mention)], mention) {
		text = text[len(mention):]
	}
	word, rest := splitCommand(text)
	name, target, addressed := strings.Cut(word, "@")
	if strings.ContainsAny(word, "/.") { // a path
		return text, true
	}
	if addressed && !strings.EqualFold(target, c.username) {
		return "", false
	}
	for _, command := range c.cfg.Commands {
		if menuName(command.Name) == menuName(name) {
			if flag, ok := strings.CutPrefix(rest, "—"); ok { // what phones make of two hyphens
				rest = "--" + flag
			}
			return strings.TrimSpace("/" + command.Name + " " + rest), true
		}
	}
	if addressed {
		return strings.TrimSpace("/" + name + " " + rest), true
	}
	return text, true
}

// textOf puts back what the sender's app turned into formatting and an agent needs: code marks and links' targets.
func textOf(m *incoming) string {
	text, entities := m.Text, m.Entities
	if text == "" {
		text, entities = m.Caption, m.CaptionEntities
	}
	// A command that was copied from one of our replies is still marked as code.
	if len(entities) == 0 || strings.HasPrefix(text, "/") {
		return text
	}
	units, at := utf16.Encode([]rune(text)), 0
	var out strings.Builder
	for _, e := range entities {
		var before, after string
		switch e.Type {
		case models.MessageEntityTypeCode:
			before, after = "`", "`"
		case models.MessageEntityTypePre:
			before, after = "\n```"+e.Language+"\n", "\n```\n"
		case models.MessageEntityTypeTextLink:
			before, after = "[", "]("+e.URL+")"
		}
		end := e.Offset + e.Length
		if before == "" || e.Offset < at || end <= e.Offset || end > len(units) {
			continue
		}
		out.WriteString(string(utf16.Decode(units[at:e.Offset])) + before + string(utf16.Decode(units[e.Offset:end])) + after)
		at = end
	}
	return out.String() + string(utf16.Decode(units[at:]))
}

func fileOf(m *incoming) (remoteFile, bool) {
	var photo *remoteFile // the largest of its sizes
	for _, size := range m.Photo {
		if photo == nil || size.Width*size.Height > photo.Width*photo.Height {
			size.MIME, photo = "image/jpeg", &size
		}
	}
	for name, file := range map[string]*remoteFile{
		"document": m.Document, "photo.jpg": photo, "video.mp4": cmp.Or(m.Video, m.VideoNote), "audio.mp3": m.Audio, "voice.ogg": m.Voice,
	} {
		if file != nil { // a message has only one
			file.Name = cmp.Or(file.Name, name)
			return *file, true
		}
	}
	return remoteFile{}, false
}

// attachment leaves the download to the message's turn, so that nothing else waits for it. A file's id does not expire.
func (c *Channel) attachment(file remoteFile) channel.Attachment {
	if file.Size > maxDownload {
		return channel.Attachment{Name: file.Name, Err: errors.New("Telegram lets a bot fetch at most 20 MB. Compress or split the file.")}
	}
	return channel.Attachment{Name: file.Name, MIME: file.MIME, Fetch: func(ctx context.Context) (string, int64, error) { return c.fetchFile(ctx, file) }}
}

func (c *Channel) fetchFile(ctx context.Context, file remoteFile) (path string, size int64, err error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		var spool *os.File
		if spool, err = c.host.Spool(); err != nil {
			return "", 0, fmt.Errorf("The computer could not store the file: %w. Check its disk.", err)
		}
		// One byte over the limit is enough for the chat to refuse it.
		size, err = c.api.download(ctx, file.ID, spool, c.host.Limits().FileBytes+1)
		if err = cmp.Or(err, spool.Close()); err == nil {
			return spool.Name(), size, nil
		}
		_ = os.Remove(spool.Name())
		if attempt == attempts || refused(err) || !sleep(ctx, c.backoff(err, attempt)) {
			return "", 0, fmt.Errorf("The file could not be fetched from Telegram: %s. Send it again.", c.api.describe(err))
		}
	}
}
