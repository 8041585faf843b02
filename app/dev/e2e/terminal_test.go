//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
)

func TestAChatContinuesInARealTerminal(t *testing.T) {
	need.Slow(t)
	need.Program(t, "xterm", "xterm")
	rig := desktop.New(t, desktop.Options{})
	u := newUser(t, "linco", realClaude)
	u.Env = append(u.Env, append(rig.Env(), "TERMINAL=xterm", "LANG=C.UTF-8")...)
	u.Write(".Xdefaults", "xterm*faceName: DejaVu Sans Mono\nxterm*faceSize: 12\n") // large enough to read
	u.Write(".claude.json", fmt.Sprintf(
		`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["scripted"]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, u.project))
	u.start()
	u.expect(u.server.Say("chat", u.model.Script(model.Say("The answer is marmalade"))), "completed", "marmalade")
	need.Must(t, rig.Choose("Chats", "shop", "Continue in terminal"))
	need.Must(t, rig.WaitText("answer is marmalade"))
	need.Must(t, rig.Shoot("terminal"))
}

func TestOpenFolderOpensTheChatsProject(t *testing.T) {
	rig := desktop.New(t, desktop.Options{NoPanel: true, Daemon: desktop.None})
	u := newUser(t, "linco", faulty)
	opener := u.Write("opener/xdg-open", "#!/bin/sh\nprintf %s \"$1\" >~/opened\n")
	need.Must(t, os.Chmod(opener, 0o700))
	u.Env = append(u.Env, rig.Env()...)
	for _, entry := range u.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			u.Env = append(u.Env, "PATH="+filepath.Dir(opener)+":"+path)
		}
	}
	u.start()
	need.Must(t, rig.Click("Chats", "shop", "Open folder"))
	need.Until(t, "the project is opened", func() bool {
		opened, _ := os.ReadFile(filepath.Join(u.UserHome, "opened"))
		return string(opened) == u.project
	})
}
