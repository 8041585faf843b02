//go:build linux

package journeys

import (
	"fmt"
	"slices"
	"strings"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/app/dev/testkit/terminal"
)

// terminalAndBack takes the chat's conversation to a terminal, answers the terminal from the phone, and goes on in the
// chat once the terminal is closed.
func terminalAndBack(u *user) {
	phone, agent := u.chat.(*telegramChat), u.app.Status().Chats[0].Address.Agent
	u.app.Run("hooks", "install", agent, "--chat", "telegram")
	before := u.model.Script(model.Say("Time for the desk"))
	u.say(before)
	u.outcome("Time for the desk")
	u.say("/pc")
	_, line, _ := strings.Cut(phone.See("To continue in a terminal").Text, " && ")
	resume := strings.Fields(line)

	var desk *terminal.Window
	if agent == "codex" {
		desk = terminal.Open(u.t, u.app.Env, u.project, append(resume, "--no-daemon", "-s", "read-only", "-a", "on-request", "-c",
			fmt.Sprintf(`projects={%q={trust_level="trusted"}}`, u.project))...)
		desk.TrustHooks()
	} else {
		u.app.Write(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["scripted"]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, u.project))
		env := slices.Concat(u.app.Env, []string{"ANTHROPIC_API_KEY=scripted", "CLAUDE_CODE_OAUTH_TOKEN="})
		desk = terminal.Open(u.t, env, u.project, append(resume, "--permission-mode", "default")...)
		desk.See("mode on")
	}
	desk.See("Time for the desk")
	typed := u.model.Script(model.Say("Done. Shall I push it?"))
	desk.Enter(typed, func() bool { return len(u.model.Requests(typed)) > 0 })

	yes := u.model.Script(model.Say("It is pushed"))
	phone.Reply(phone.See("Shall I push it?"), "yes, push it: "+yes)
	pushed := phone.Wait("the answer", func(m telegram.Message) bool {
		_, running := m.Button("Stop")
		return strings.Contains(m.Text, "It is pushed") && !running
	})
	if agent == "codex" {
		desk.See("It is pushed")
	} else {
		need.Has(u.t, pushed.Text, "in a copy")
	}
	desk.Quit()

	back := u.model.Script(model.Say("Back on the phone"))
	phone.Reply(pushed, back)
	u.outcome("Back on the phone")
	need.Until(u.t, "the turn is over", func() bool { return !u.app.Status().Busy() })
	need.Has(u.t, u.model.Requests(back)[0].Body, before, typed, yes)
}
