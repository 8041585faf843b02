package telegram

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"

	"github.com/go-telegram/bot/models"
)

func placeOf(m *incoming) messenger.Place {
	p := messenger.Place{Chat: decimal(m.Chat.ID)}
	// A message sent in a chat's name has a made-up sender.
	if m.From != nil && !m.From.IsBot && m.SenderChat == nil {
		p.User = decimal(m.From.ID)
	}
	// Outside a forum, the thread's id only marks a chain of replies.
	if m.InTopic {
		p.Thread = decimal(m.Thread)
	}
	return p
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }

// read makes one message of its parts. It reports false for what is not meant for the bot, such as the notice that a
// topic was made.
func (b *bot) read(parts []update) (m messenger.Incoming, ours bool) {
	first := parts[0].Message
	if first == nil || first.From == nil {
		return m, false
	}
	m = messenger.Incoming{
		Place: placeOf(first), ID: decimal(first.ID), Forwarded: first.Forwarded != nil,
		Name: strings.TrimSpace(first.From.FirstName + " " + first.From.LastName), Username: first.From.Username,
		Quote: first.Quote.Text, Sent: b.Local(time.Unix(first.Date, 0)),
	}
	if first.ReplyTo != nil {
		m.ReplyTo = decimal(first.ReplyTo.ID)
		m.RepliedText, _ = contentOf(first.ReplyTo)
	}
	var texts []string
	for _, part := range parts {
		text, files := contentOf(part.Message)
		if text != "" {
			texts = append(texts, text)
		}
		for _, file := range files {
			m.Files = append(m.Files, messenger.File{ID: file.ID, Name: file.Name, MIME: file.MIME, Size: file.Size, Voice: part.Message.Voice != nil})
		}
	}
	m.Text, ours = b.withoutName(strings.Join(texts, "\n"))
	unreadable := first.Sticker != nil || first.Location != nil || first.Contact != nil || first.Poll != nil || first.Dice != nil
	return m, ours && (m.Text != "" || len(m.Files) > 0 || unreadable)
}

// withoutName takes the bot's name out of a text. It is not ours if it is a command for another bot.
func (b *bot) withoutName(text string) (_ string, ours bool) {
	if mention := "@" + b.name + " "; len(text) > len(mention) && strings.EqualFold(text[:len(mention)], mention) {
		text = text[len(mention):]
	}
	word, rest := messenger.SplitCommand(text)
	name, target, addressed := strings.Cut(word, "@")
	if !addressed || strings.ContainsAny(word, "/.") { // or a path
		return text, true
	}
	return strings.TrimSpace("/" + name + " " + rest), strings.EqualFold(target, b.name)
}

func (b *bot) press(q *press) messenger.Press {
	in := placeOf(&q.Message)
	in.User = decimal(q.From.ID)
	return messenger.Press{Place: in, ID: q.ID, Message: decimal(q.Message.ID), Data: q.Data, Answer: func(ctx context.Context, text string) error {
		return b.call(ctx, "answerCallbackQuery", params{"callback_query_id": q.ID, "text": render.Shorten(text, maxToast-1), "show_alert": text != ""}, nil)
	}}
}

func contentOf(m *incoming) (text string, files []remoteFile) {
	if file, ok := fileOf(m); ok {
		files = append(files, file)
	}
	text = m.Rich.markdown(&files)
	return cmp.Or(text, textOf(m)), files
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
