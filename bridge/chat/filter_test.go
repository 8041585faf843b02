package chat_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/secrets"
)

const password = "hunter2&co"

func hidingPassword(b *fake.Bridge) {
	b.Filter = secrets.New(func() (_, own []string) { return nil, []string{password} }).Filter
}

// forgetSecrets gives the next hub a filter that knows none yet, as a new run's does.
func forgetSecrets(b *fake.Bridge) {
	b.Filter = secrets.New(func() (_, _ []string) { return nil, nil }).Filter
}

func TestAnAnswersErrorIsFiltered(t *testing.T) {
	b := fake.NewBridge(t, hidingPassword, script(func(ctx context.Context, s *fake.Session) error {
		var both sync.WaitGroup
		for _, command := range []string{"login " + password, "make"} {
			both.Go(func() { s.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Bash", Command: command}) })
		}
		both.Wait()
		return nil
	}))
	fake.Await[event.Asked](b.Chat.Say("a", "script"), 2)
	answer := func(id string) error {
		return b.Chat.Answer(b.Chat.Address("a"), id, approval.Permission, approval.Answer{Verdict: approval.Allow})
	}
	text := answer("").Error()
	need.Has(t, text, "login ‹hidden token›")
	need.Equal(t, strings.Contains(text, password), false, "the password is shown")
	need.Equal(t, errors.Is(answer("none"), approval.ErrNotOpen), true, "the cause is kept")
}

func TestAnOwedOutcomeIsFilteredAlsoWhenItsChatCannotBeLoaded(t *testing.T) {
	b := fake.NewBridge(t, hidingPassword)
	b.Chat.Lossy.Store(true)
	ends(t, b.Chat.Say("a", password), event.Completed, "echo: ‹hidden token›")
	b.Config.Agents = map[string]chat.Setup{}
	b.Restart()
	ends(t, b.Chat.Replies()[0], event.Completed, "echo: ‹hidden token›")
}

func TestTheLastAnswerIsFilteredWithTheSecretsOfItsOwnProject(t *testing.T) {
	b := fake.NewBridge(t, forgetSecrets, chatApp)
	shop := b.Project("shop")
	need.Must(t, os.WriteFile(filepath.Join(shop, ".env"), []byte("API_KEY="+password), 0o600))
	ends(t, b.Chat.Say("a", "/cd "+shop), event.Completed)
	ends(t, b.Chat.Say("a", password), event.Completed, "echo: ‹hidden API_KEY›")
	ends(t, b.Chat.Say("a", "/cd "+b.Project("blog")), event.Completed)
	forgetSecrets(b)
	b.Restart()
	ends(t, b.Chat.Say("a", "/last"), event.Completed, "echo: ‹hidden API_KEY›")
}

func TestWhatIsOwedAcrossARestartKeepsAnotherProjectsSecretsHidden(t *testing.T) {
	b := fake.NewBridge(t, forgetSecrets, chatApp)
	shop := b.Project("shop")
	need.Must(t, os.WriteFile(filepath.Join(shop, ".env"), []byte("API_KEY="+password), 0o600))
	first := b.Chat.Say("a", "hi")
	first.End()
	b.Chat.Lossy.Store(true)
	b.Hub.Relay(b.Chat.Traits.ID, first.Turn, shop, password, "terminal")
	forgetSecrets(b)
	b.Restart()
	replies := b.Chat.Replies()
	ends(t, replies[len(replies)-1], event.Completed, "‹hidden API_KEY›")
}
