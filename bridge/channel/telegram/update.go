package telegram

import (
	"encoding/json"

	"github.com/go-telegram/bot/models"
)

// These are the parts of Telegram's objects that we read. The library's Update and Message refer to nearly every type
// of the Bot API, all of which would be linked in and, once decoded, kept in memory.

type update struct {
	ID      int64         `json:"update_id"`
	Message *incoming     `json:"message"`
	Press   *press        `json:"callback_query"`
	Stop    *stoppedDraft `json:"stopped_message_generation"`
}

func (u update) chat() int64 {
	switch {
	case u.Press != nil:
		return u.Press.Message.Chat.ID
	case u.Message != nil:
		return u.Message.Chat.ID
	case u.Stop != nil:
		return u.Stop.Chat.ID
	}
	return 0
}

type stoppedDraft struct {
	Chat  struct{ ID int64 }
	Draft json.Number `json:"draft_id"` // which may come in quotes
}

type press struct {
	ID      string
	From    models.User
	Message incoming // only its chat and id are sure to be there
	Data    string
}

type incoming struct {
	ID   int64 `json:"message_id"`
	Date int64
	Chat struct{ ID int64 }
	From *models.User

	Thread  int64  `json:"message_thread_id"`
	InTopic bool   `json:"is_topic_message"`
	Album   string `json:"media_group_id"`

	Text, Caption   string
	Entities        []entity
	CaptionEntities []entity `json:"caption_entities"`
	Rich            rich     `json:"rich_message"`

	Photo                         []remoteFile
	Document, Video, Audio, Voice *remoteFile
	VideoNote                     *remoteFile `json:"video_note"`

	ReplyTo *incoming `json:"reply_to_message"`
	Quote   struct{ Text string }

	// A group that has become a supergroup says so at both ends.
	MovedTo   int64 `json:"migrate_to_chat_id"`
	MovedFrom int64 `json:"migrate_from_chat_id"`

	// Of the rest it matters only whether they are there.
	SenderChat json.RawMessage `json:"sender_chat"`
	Forwarded  json.RawMessage `json:"forward_origin"`

	Sticker, Location, Contact, Poll, Dice json.RawMessage
}

type remoteFile struct {
	ID            string `json:"file_id"`
	Name          string `json:"file_name"`
	MIME          string `json:"mime_type"`
	Size          int64  `json:"file_size"`
	Width, Height int
}
