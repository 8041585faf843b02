package desk

import (
	"path/filepath"
	"strings"
	"time"

	"linco-tray/app/feature"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

// longTurn is when the open-source platform stops waiting for an answer.
const longTurn = 2 * time.Minute

// Finished tells the desk that a turn has ended, if the person wants that or may have missed it.
func Finished(a *feature.App, f chat.Finished) {
	// A channel that cannot start a message may have given up on this one, so the desk is told whatever the switch says.
	missed := f.Took >= longTurn && !f.Channel.Push
	if f.End.Reason == event.Cancelled || !missed && !a.Choices.Get().TurnNotices {
		return
	}
	alert := TurnNotice(f.Chat.Project, f.End)
	if missed {
		alert.Text = "The answer comes with the reply to your next message in the chat.\n" + alert.Text
	}
	a.Alert(alert)
}

// noticeLength is how much of an answer a notification shows.
const noticeLength = 200

// TurnNotice words the end of a turn for a notification.
func TurnNotice(project string, end event.End) status.Alert {
	if end.Reason == event.Failed {
		// An error marks only its commands. Read as Markdown, its paths would lose backslashes and underscores.
		return status.Alert{Title: "Failed in " + filepath.Base(project), Text: render.Shorten(strings.ReplaceAll(end.Error, "`", ""), noticeLength)}
	}
	return status.Alert{Title: "Finished in " + filepath.Base(project), Text: render.Shorten(render.Plain(end.Text), noticeLength)}
}
