//go:build linux

package languages_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/languages"
	"linco-tray/bridge/approval"
)

func TestTenClientsShareOneServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("trust", u.project)
	u.Start()
	var editors []editor
	for range 10 {
		editors = append(editors, u.editor())
	}
	if running := u.servers(u.project); len(running) > 0 {
		t.Error("a server runs before any call")
	}
	var calls sync.WaitGroup
	for _, e := range editors {
		calls.Go(func() { need.Has(t, e.call("lsp_definition", priceInCart()), `"path":"price.go","line":4`) })
	}
	calls.Wait()
	if parents := u.servers(u.project); !slices.Equal(parents, []int{u.PID()}) {
		t.Errorf("the servers' parents are %v, want only the app, %d", parents, u.PID())
	}

	id := gjson.Get(editors[0].call("lsp_rename", renaming("")), "previewId").Str
	need.Has(t, editors[1].call("lsp_rename", renaming(id)), "invalid_file")
	// An editor asks its user itself.
	if need.Has(t, editors[0].call("lsp_rename", renaming(id)), `"applied"`); !u.renamed() {
		t.Error("nothing was renamed")
	}
	u.Stop()
	u.waitServers("the server has ended with the app")
}

func TestToolsOutliveTheApp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("trust", u.project)
	e := u.editor()
	works := func(how string, parent int) {
		t.Helper()
		need.Has(t, e.call("lsp_definition", priceInCart()), `"path":"price.go"`)
		u.waitServers("one server runs, "+how, parent)
	}
	works("before any app", e.cmd.Process.Pid)
	u.Start()
	works("in the app", u.PID())

	// Calls go on through the shutdown, and none of them fails.
	stopped := make(chan struct{})
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			select {
			case <-stopped:
				return
			default:
				need.Has(t, e.call("lsp_diagnostics", object{}), `"clean":true`)
			}
		}
	})
	u.Stop()
	close(stopped)
	calls.Wait()
	works("after a stop", e.cmd.Process.Pid)

	u.Start()
	works("in the next app", u.PID())
	u.Kill()
	works("after a crash", e.cmd.Process.Pid)

	u.Run("trust", "--revoke", u.project)
	u.waitServers("revoking has stopped a server outside the app")
	need.Has(t, e.call("lsp_definition", priceInCart()), "untrusted_project")
	u.Run("trust", u.project)
	works("trusted again", e.cmd.Process.Pid)
	need.Must(t, e.Close())
	u.waitServers("the server has ended with its client")
}

func TestUntrustedProjectRaisesTheQuestionAndStartsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Start()
	e := u.editor()
	for range 2 {
		need.Has(t, e.call("lsp_diagnostics", object{"filePath": "cart.go"}), "untrusted_project")
	}
	question := u.Requests(approval.Trust, 1)[0]
	if running := u.servers(u.project); !slices.Equal(question.Paths, []string{u.project}) || len(running) > 0 {
		t.Fatalf("the question is about %q, and %d servers run", question.Paths, len(running))
	}
	u.Run("approve", question.ID)
	need.Until(t, "the project is trusted", func() bool { return gjson.Get(e.call("lsp_status", object{}), "trusted").Bool() })
	need.Has(t, e.call("lsp_diagnostics", object{"filePath": "cart.go"}), `"clean":true`)

	other := u.newProject("other")
	u.Run("trust", other)
	u.Run("lsp", "warmup", "gopls", "--project", other)
	u.Run("trust", "--revoke", u.project)
	if here, there := u.servers(u.project), u.servers(other); len(here) != 0 || len(there) != 1 {
		t.Errorf("after revoking, %d servers run for the project and %d for another", len(here), len(there))
	}
	need.Has(t, e.call("lsp_diagnostics", object{"filePath": "cart.go"}), "untrusted_project")
}

func TestAnUnknownTicketNeverWritesUnasked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("trust", u.project)
	e := u.editor(languages.TicketVariable + "=guess")
	need.Has(t, e.call("lsp_rename", renaming("")), "server_unavailable")
	u.Start()
	need.Has(t, e.call("lsp_rename", renaming("")), "denied")
	if running := u.servers(u.project); len(running) > 0 {
		t.Error("a server was started")
	}
}

func TestStartRepairsAnInterruptedCommitAndSaysSo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("trust", u.project)
	const half = "package shop\n\nfunc Cost() int { return 1 }\n"
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	journal, err := json.Marshal(object{"workspace": u.project, "files": []object{{"name": "price.go", "old": hash(library), "new": hash(half)}}})
	need.Must(t, err)
	u.put("price.go", half)
	u.put(".price.go.linco-crash-0.old", library)
	u.Write(".linco/lsp/journal/crash", string(journal))

	u.Start()
	news := "An interrupted edit in " + filepath.Base(u.project) + " was undone"
	need.Until(t, "the status tells of the repair", func() bool { return strings.Contains(u.Run("lsp", "status", "--project", u.project), news) })
	if u.read("price.go") != library {
		t.Errorf("price.go holds %q", u.read("price.go"))
	}
}
