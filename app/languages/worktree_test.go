//go:build linux

package languages_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func TestTheToolsFollowAnAgentIntoItsWorktree(t *testing.T) {
	t.Parallel()
	c := newChatter(t, "claude")
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "Start"}} {
		need.Must(t, exec.Command("git", append([]string{"-C", c.project}, args...)...).Run())
	}
	script := c.model.Script(model.Tool("EnterWorktree", object{"name": "side"}), tool("lsp_rename", renaming("")))
	c.say("chat", "/approve auto")
	c.say("chat", script)
	id := regexp.MustCompile(`"previewId":"(\w+)"`).FindStringSubmatch(seen(t, c.model, script))
	if id == nil {
		t.Fatalf("no preview in %.2000s", seen(t, c.model, script))
	}
	c.say("chat", "/approve manual")
	turn := c.server.Say("chat", c.model.Script(tool("lsp_rename", renaming(id[1]))))
	c.Run("approve", c.Requests(approval.Permission, 1)[0].ID)
	turn.End()
	inWorktree, err := os.ReadFile(filepath.Join(c.project, ".claude", "worktrees", "side", "price.go"))
	need.Must(t, err)
	if need.Has(t, string(inWorktree), "func Cost()"); c.renamed() {
		t.Error("the main checkout was changed")
	}
}
