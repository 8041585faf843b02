package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-telegram/bot/models"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

type entity = models.MessageEntity

var entityTypes = [...]models.MessageEntityType{
	render.Bold: models.MessageEntityTypeBold, render.Italic: models.MessageEntityTypeItalic, render.Struck: models.MessageEntityTypeStrikethrough,
	render.Code: models.MessageEntityTypeCode, render.Block: models.MessageEntityTypePre,
	render.Link: models.MessageEntityTypeTextLink, render.Quote: models.MessageEntityTypeBlockquote,
}

func entities(t render.Text) []entity {
	list := []entity{}
	for _, s := range t.Spans {
		list = append(list, entity{
			Type: entityTypes[s.Style], URL: s.URL, Language: s.Language,
			Offset: render.Units(t.Plain[:s.Start]), Length: render.Units(t.Plain[s.Start:s.End]),
		})
	}
	return list
}

var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B@\w{3,}`) })

// withoutMentions makes code of each @name, since Telegram would notify that person anywhere but in code or a link.
// Formatting that would hold such code gives way.
func withoutMentions(t render.Text) render.Text {
	for _, at := range mention().FindAllStringIndex(t.Plain, -1) {
		touches := func(s render.Span) bool { return s.Start < at[1] && at[0] < s.End }
		if slices.ContainsFunc(t.Spans, func(s render.Span) bool {
			return touches(s) && (s.Style == render.Code || s.Style == render.Block || s.Style == render.Link)
		}) {
			continue
		}
		t.Spans = append(slices.DeleteFunc(slices.Clone(t.Spans), touches), render.Span{Style: render.Code, Start: at[0], End: at[1]})
	}
	if len(t.Spans) > maxEntities {
		t.Spans = []render.Span{{Style: render.Block, End: len(t.Plain)}}
	}
	slices.SortStableFunc(t.Spans, func(a, b render.Span) int { return cmp.Compare(a.Start, b.Start) })
	return t
}

var buttonStyles = [...]string{messenger.Approving: "success", messenger.Refusing: "danger"}

// keyboard is never null, so that in an edit an empty one removes the buttons.
func keyboard(buttons [][]messenger.Button) params {
	rows := make([][]models.InlineKeyboardButton, len(buttons))
	for i, row := range buttons {
		for _, b := range row {
			rows[i] = append(rows[i], models.InlineKeyboardButton{Text: b.Label, CallbackData: b.Data, Style: buttonStyles[b.Style]})
		}
	}
	return params{"inline_keyboard": rows}
}

func content(in messenger.Place, m messenger.Message) params {
	if in.Group() {
		m.Text = withoutMentions(m.Text)
	}
	return params{
		"chat_id": json.Number(in.Chat), "text": m.Text.Plain, "entities": entities(m.Text), "reply_markup": keyboard(m.Buttons),
		// For a preview Telegram would fetch any address that an agent writes, with whatever it has put into it.
		"link_preview_options": models.LinkPreviewOptions{IsDisabled: new(true)},
	}
}

func (b *bot) Send(ctx context.Context, to messenger.Place, m messenger.Message) (string, error) {
	args := content(to, m)
	args["disable_notification"] = m.Quiet
	if to.Thread != "" {
		args["message_thread_id"] = json.Number(to.Thread)
	}
	if m.ReplyTo != "" {
		args["reply_parameters"] = params{"message_id": json.Number(m.ReplyTo), "allow_sending_without_reply": true}
	}
	if len(m.Buttons) == 0 {
		delete(args, "reply_markup")
	}
	var sent struct {
		ID json.Number `json:"message_id"`
	}
	err := b.call(ctx, "sendMessage", args, &sent)
	return sent.ID.String(), err
}

func (b *bot) Draft(ctx context.Context, to messenger.Place, id int64, text render.Text) error {
	args := params{"chat_id": json.Number(to.Chat), "draft_id": id, "text": text.Plain, "entities": entities(text), "can_stop": true}
	if to.Thread != "" {
		args["message_thread_id"] = json.Number(to.Thread)
	}
	return b.call(ctx, "sendMessageDraft", args, nil)
}

func (b *bot) Edit(ctx context.Context, in messenger.Place, id string, m messenger.Message) error {
	return b.change(ctx, "editMessageText", in, id, content(in, m))
}

func (b *bot) Delete(ctx context.Context, in messenger.Place, id string) error {
	return b.change(ctx, "deleteMessage", in, id, params{})
}

func (b *bot) RemoveButtons(ctx context.Context, in messenger.Place, id string) error {
	return b.change(ctx, "editMessageReplyMarkup", in, id, params{"reply_markup": keyboard(nil)})
}

func (b *bot) change(ctx context.Context, method string, in messenger.Place, id string, args params) error {
	args["chat_id"], args["message_id"] = json.Number(in.Chat), json.Number(id)
	return b.call(ctx, method, args, nil)
}

func (b *bot) SetCommands(ctx context.Context, in messenger.Place, commands []messenger.Command) error {
	var list []models.BotCommand
	for _, command := range commands {
		name := strings.ReplaceAll(command.Name, "-", "_")
		list = append(list, models.BotCommand{Command: name, Description: render.Shorten(cmp.Or(command.About, name), 255)})
	}
	scope := params{"type": "chat", "chat_id": json.Number(in.Chat)}
	if in.Group() {
		scope["type"], scope["user_id"] = "chat_member", json.Number(in.User)
	}
	return b.call(ctx, "setMyCommands", params{"commands": list, "scope": scope}, nil)
}
