//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
)

func TestARequestIsShownWholeAndCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	server, a := platform.New(t), harness.New(t)
	a.Run(initArgs(server, "demo", "one")...)
	a.Start()
	need.Has(t, a.Run("approvals"), "Nothing is waiting")
	turn := server.Say("chat", "red \x1b[31m\u009b \u202e back\rover\nZZZZ  Bash in shop\n"+strings.Repeat("long line\n", 500)+"the end")
	id := a.Requests(approval.Permission, 1)[0].ID

	out := a.Run("approvals")
	need.Has(t, out, id+"  Write", "  | +ZZZZ  Bash in shop\n", "+the end", "linco-tray approve "+id)
	lacks(t, out+a.Run("status"), "\x1b", "\u009b", "\u202e", "\r", "\nZZZZ")
	need.Has(t, a.Run("__complete", "approve", ""), id)
	need.Has(t, refused(t, a, "answer", id, "yes"), "not a question")

	a.Run("deny", strings.ToLower(id))
	need.Has(t, turn.Wait().Text, "denied")
	need.Has(t, refused(t, a, "approve", id), "No request")
}

func TestAnswersReachTheRealAgent(t *testing.T) {
	t.Parallel()
	server, a := platform.New(t), harness.New(t)
	m := a.WithClaude()
	a.Run(initArgs(server, "claude", "one")...)
	a.Start()
	made, kept := filepath.Join(a.UserHome, "made"), filepath.Join(a.UserHome, "not-made")
	question := model.Tool("AskUserQuestion", map[string]any{"questions": []any{map[string]any{
		"question": "Which colour?", "header": "Colour", "multiSelect": false,
		"options": []any{map[string]any{"label": "Red", "description": "warm"}, map[string]any{"label": "Teal", "description": "cool"}},
	}}})
	script := m.Script(model.Shell("touch "+kept), model.Shell("touch "+made), model.Shell("touch "+made), question, model.Say("done"))
	turn := server.Say("chat", script)

	a.Run("deny", a.Requests(approval.Permission, 1)[0].ID, "try", "--elsewhere")
	a.Run("approve", a.Requests(approval.Permission, 1)[0].ID, "--for-chat") // which covers the repeat
	id := a.Requests(approval.Questions, 1)[0].ID
	need.Has(t, a.Run("approvals"), "2. Teal: cool", "linco-tray answer "+id)
	need.Has(t, refused(t, a, "approve", id), "is a question")
	a.Run("answer", id, "2")

	need.Has(t, turn.Wait().Text, "done")
	requests := m.Requests(script)
	need.Has(t, requests[len(requests)-1].Body, "try --elsewhere", `=\"Teal\"`)
	_, err := os.Stat(made)
	need.Must(t, err)
	if _, err := os.Stat(kept); err == nil {
		t.Error("the denied command ran")
	}
}
