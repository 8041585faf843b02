//go:build linux

package journeys

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

// user has one chat, in a trusted project.
type user struct {
	chat
	t       *testing.T
	app     *harness.App
	model   *model.Server
	project string
}

// everywhere takes one user on each channel through some journeys, in order.
func everywhere(t *testing.T, journeys ...func(*user)) {
	for name, over := range channels {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := &user{t: t}
			u.app = harness.New(t)
			u.model = u.app.WithClaude()
			u.chat = over(t, u.app)
			u.project = filepath.Dir(u.app.Write("shop/README.md", "A shop.\n"))
			u.app.Run("trust", u.project)
			u.open()
			u.say("/cd " + u.project)
			u.outcome(u.project)
			for _, journey := range journeys {
				journey(u)
			}
		})
	}
}

func TestEverydayJourneys(t *testing.T) { everywhere(t, turns, undo, approvals, stop, files, crash) }

func TestRarerJourneys(t *testing.T) {
	need.Slow(t)
	everywhere(t, queue, answerAtTheDesk, stopWhileAsking, shutdownWhileAsking)
}

func (u *user) has(name string) bool {
	_, err := os.Stat(filepath.Join(u.project, name))
	return err == nil
}

// hold starts a turn that shows a text, and goes on when the gate is released.
func (u *user) hold(text string) (marker string, gate *model.Gate) {
	gate = model.NewGate()
	marker = u.model.Script(model.Together(model.Say(text), model.Hold(gate)))
	u.say(marker)
	u.running(text)
	return marker, gate
}

// touch has the agent ask to create a file.
func (u *user) touch(name string) approval.Request {
	u.say(u.model.Script(model.Shell("touch "+name), model.Say("Finished with "+name)))
	r := u.app.Requests(approval.Permission, 1)[0]
	if u.has(name) {
		u.t.Errorf("%s exists before any answer", name)
	}
	return r
}

// remembers checks that the next turn continues the conversation that held a text.
func (u *user) remembers(earlier string) {
	marker := u.model.Script(model.Say("Still here after " + earlier))
	u.say(marker)
	u.outcome("Still here after " + earlier)
	if !strings.Contains(u.model.Requests(marker)[0].Body, earlier) {
		u.t.Errorf("the model was not reminded of %q", earlier)
	}
}

func turns(u *user) {
	_, gate := u.hold("Streaming 你好 😀")
	gate.Release()
	u.outcome("Streaming 你好 😀")
}

func approvals(u *user) {
	for name, approve := range map[string]bool{"approved": true, "denied": false} {
		u.answer(u.touch(name), approve)
		u.outcome("Finished with " + name)
		if u.has(name) != approve {
			u.t.Errorf("the file %s exists: %t", name, u.has(name))
		}
	}
}

func stop(u *user) {
	marker, _ := u.hold("Never finishing")
	u.stop()
	u.outcome("Stopped")
	u.remembers(marker)
}

func files(u *user) {
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	marker := u.model.Script(model.Say("Got the file"))
	u.attach(marker, "upload.bin", data)
	u.outcome("Got the file")
	saved, _ := filepath.Glob(filepath.Join(u.app.Home, "claude", "sessions", "*", "attachments", "*upload.bin"))
	if len(saved) != 1 || !strings.Contains(u.model.Requests(marker)[0].Body, saved[0]) {
		u.t.Fatalf("the model was not told of the file, saved as %v", saved)
	}
	if err := os.Rename(saved[0], filepath.Join(u.project, "back.bin")); err != nil {
		u.t.Fatal(err)
	}
	if !bytes.Equal(u.get("back.bin"), data) {
		u.t.Error("the file changed on its way in and out")
	}
}

func crash(u *user) {
	marker, _ := u.hold("About to crash")
	u.app.Kill()
	u.open()
	u.outcome("stopped before it had finished")
	u.remembers("Got the file")
	if n := len(u.model.Requests(marker)); n != 1 {
		u.t.Errorf("the interrupted message reached the model %d times", n)
	}
}

func queue(u *user) {
	_, gate := u.hold("First in line")
	second := u.model.Script(model.Say("Second in line"))
	u.say("/queue " + second)
	u.running("Waiting in line")
	if len(u.model.Requests(second)) > 0 {
		u.t.Error("the second message overtook the first")
	}
	gate.Release()
	u.outcome("First in line")
	u.outcome("Second in line")
}

func answerAtTheDesk(u *user) {
	u.app.Run("approve", u.touch("desk").ID)
	u.outcome("Finished with desk")
	if !u.has("desk") {
		u.t.Error("the approved command did not run")
	}
}

func stopWhileAsking(u *user) {
	u.touch("stopped")
	u.say("/stop")
	u.outcome("The next message continues")
	if u.app.Requests(approval.Permission, 0); u.has("stopped") {
		u.t.Error("the stopped command ran")
	}
}

func shutdownWhileAsking(u *user) {
	u.touch("shutdown")
	u.app.Stop()
	u.open()
	u.outcome("linco-tray was shut down")
	u.remembers("Finished with desk")
	if u.has("shutdown") {
		u.t.Error("the unanswered command ran")
	}
}
