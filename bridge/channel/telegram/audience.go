package telegram

import (
	"context"
	"encoding/json"

	"github.com/go-telegram/bot/models"

	"linco-tray/bridge/channel/messenger"
)

var errOverheard = messenger.Error{
	Cause: messenger.Overheard,
	Text: "The bot works only in private groups whose members are all paired, with no other bot. " +
		"Remove the others, or pair them with `linco-tray telegram pair`.",
}

func (b *bot) Audience(ctx context.Context, group messenger.Place, paired []string) error {
	id := json.Number(group.Chat)
	var chat struct {
		Username  string
		Usernames []string `json:"active_usernames"`
		Linked    int64    `json:"linked_chat_id"`
		Location  any
	}
	if err := b.call(ctx, "getChat", params{"chat_id": id}, &chat); err != nil {
		return err
	}
	// A public group, or a channel's comments, can be read without joining.
	if chat.Username != "" || len(chat.Usernames) > 0 || chat.Linked != 0 || chat.Location != nil {
		return errOverheard
	}
	// A bot cannot list a group's members, but it can count them and ask after each person that it knows.
	known := 1 // the bot
	for _, user := range paired {
		var member struct {
			Status   models.ChatMemberType
			IsMember bool `json:"is_member"` // of a restricted one
		}
		err := b.call(ctx, "getChatMember", params{"chat_id": id, "user_id": json.Number(user)}, &member)
		switch {
		case messenger.CauseOf(err) == messenger.Refused:
		case err != nil:
			return err
		case member.IsMember, member.Status == models.ChatMemberTypeOwner, member.Status == models.ChatMemberTypeAdministrator, member.Status == models.ChatMemberTypeMember:
			known++
		}
	}
	var count int
	err := b.call(ctx, "getChatMemberCount", params{"chat_id": id}, &count)
	if err == nil && count != known {
		return errOverheard
	}
	return err
}
