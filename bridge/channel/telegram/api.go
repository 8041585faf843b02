package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"linco-tray/bridge/channel/messenger"

	"github.com/go-telegram/bot/models"
)

// api makes the calls, with the library's types but not its client. That confirms an update before it has been
// handled, so a crash would lose it; holds an upload whole in memory; and would add a megabyte to every user's program.
// Any error from here may hold the token, and is shown only through messenger.Describe.
type api struct {
	*messenger.Client
	address, token string
	second         time.Duration
}

// params are a call's arguments.
type params = map[string]any

func newAPI(address, token string, second time.Duration) *api {
	return &api{Client: messenger.NewClient(nil), address: strings.TrimRight(address, "/"), token: token, second: second}
}

// call makes a call that Telegram answers at once. The result may be nil.
func (a *api) call(ctx context.Context, method string, args params, result any) error {
	return a.callWithin(ctx, messenger.CallPatience, method, args, result)
}

func (a *api) username(ctx context.Context) (string, error) {
	var me models.User
	err := a.call(ctx, "getMe", params{}, &me)
	if err == nil && me.Username == "" {
		err = errors.New("the server did not name the bot")
	}
	return me.Username, err
}

// updates confirms those before offset and returns the rest, after waiting up to some seconds for one.
func (a *api) updates(ctx context.Context, offset int64, wait int) (updates []update, err error) {
	args := params{"offset": offset, "timeout": wait, "allowed_updates": []string{models.AllowedUpdateMessage, models.AllowedUpdateCallbackQuery, models.AllowedUpdateStoppedMessageGeneration}}
	err = a.callWithin(ctx, time.Duration(wait)*time.Second+messenger.CallPatience, "getUpdates", args, &updates)
	return updates, err
}

// Upload implements messenger.Service. Telegram takes only some sizes and shapes as a photo, and the rest as a document.
func (a *api) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	if f.Picture && f.Size <= maxPhoto {
		if err := a.stream(ctx, "sendPhoto", "photo", to, f); messenger.CauseOf(err) != messenger.Refused {
			return err
		}
	}
	return a.stream(ctx, "sendDocument", "document", to, f)
}

func (a *api) stream(ctx context.Context, method, field string, to messenger.Place, f messenger.Upload) error {
	values := map[string]string{
		"chat_id": to.Chat, "disable_content_type_detection": "true",
		"disable_notification": strconv.FormatBool(f.Picture), // its answer has just made a sound
	}
	if to.Thread != "" {
		values["message_thread_id"] = to.Thread
	}
	return a.callWithin(ctx, messenger.FilePatience, method, f.Form(field, values), nil)
}

func (a *api) callWithin(ctx context.Context, patience time.Duration, method string, body, result any) error {
	resp, err := a.Do(ctx, messenger.Request{Method: http.MethodPost, URL: a.address + "/bot" + a.token + "/" + method, Body: body, Patience: patience})
	if err != nil {
		return err
	}
	answer := struct {
		OK          bool
		Result      json.RawMessage
		Description string
		Parameters  failureDetails
	}{Description: fmt.Sprint(resp.Status, " ", http.StatusText(resp.Status))}
	err = json.Unmarshal(resp.Body, &answer)
	switch code := resp.Status; {
	case code == http.StatusRequestEntityTooLarge:
		return messenger.Error{Cause: messenger.Refused, Text: answer.Description}
	case err != nil: // not Telegram's own answer, but perhaps a proxy's
		return fmt.Errorf("an answer with status %d could not be read: %w", code, err)
	case answer.OK:
		// The call has happened, so a field of an unexpected shape must not have it repeated. The other fields are still read.
		if result != nil {
			_ = json.Unmarshal(answer.Result, result)
		}
		return nil
	}
	return a.failure(resp.Status, answer.Description, answer.Parameters)
}

type failureDetails struct {
	RetryAfter int   `json:"retry_after"`
	MovedTo    int64 `json:"migrate_to_chat_id"`
}

// failure names one of Telegram's errors.
func (a *api) failure(status int, description string, details failureDetails) error {
	e := messenger.Error{Text: description}
	says := func(text string) bool { return strings.Contains(description, text) }
	switch {
	case says("message is not modified"): // as a repeated edit is not
		return nil
	case says("message to edit not found"), says("message to delete not found"):
		e.Cause = messenger.Gone
	case details.MovedTo != 0:
		e.Cause, e.To = messenger.Moved, decimal(details.MovedTo)
	case status == http.StatusBadRequest, status == http.StatusForbidden, says("method not found"):
		e.Cause = messenger.Refused
	case status == http.StatusTooManyRequests:
		e.Cause, e.Wait = messenger.TooFast, time.Duration(max(details.RetryAfter, 1))*a.second
	case status == http.StatusUnauthorized, status == http.StatusNotFound:
		e.Cause, e.Text = messenger.Rejected, "Telegram does not accept the bot's token. Get the current one from @BotFather, and connect the bot with that."
	case status == http.StatusConflict:
		// The other program may go away, and its owner may be far from this computer.
		e.Cause, e.Wait = messenger.Rejected, 60*a.second
		e.Text = "Another program is reading this bot's messages. Stop it, or make a new bot for this computer."
		if says("ebhook") {
			e.Text = "The bot has a webhook, so another service gets its messages. Delete the webhook, or make a new bot for this computer."
		}
	}
	return e
}

// Download implements messenger.Service. A file's id does not expire.
func (a *api) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	var file models.File
	// Telegram fetches the file before it answers.
	if err := a.callWithin(ctx, time.Minute, "getFile", params{"file_id": f.ID}, &file); err != nil {
		return 0, err
	}
	return a.Fetch(ctx, a.address+"/file/bot"+a.token+"/"+file.FilePath, nil, to, limit)
}
