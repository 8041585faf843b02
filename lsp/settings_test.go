package lsp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

func TestBrokenSettingsSwitchEverythingOff(t *testing.T) {
	const off = `"servers": {"gopls": {"enabled": false}`
	for _, file := range []string{"../home/lsp.json", ".linco-lsp.json"} {
		for content, why := range map[string]string{
			`{"version": 1, ` + off + `},}`:                          "line 1",
			`{"version": 1, ` + off + `}, "net": "offline"}`:         `"net"`,
			`{"version": 1, ` + off + `, "gopls": {"priority": 1}}}`: `"gopls" is there twice`,
			`{` + off + `}}`: `"version": 1`,
			"":               "line 1",
		} {
			w := newWorld(t, files{"go.mod": "module a\n", "a.go": "package a\n"}, setup{})
			w.install("gopls")
			w.write(file, content)
			for _, tool := range lsp.Tools() {
				if tool.Name != "lsp_status" {
					w.wantError(tool.Name, object{"filePath": "a.go"}, fault.InvalidSettings, why)
				}
			}
			for _, verb := range []string{"warmup", "install"} {
				if text, err := w.command(verb, "gopls"); !fault.Is(err, fault.InvalidSettings) {
					t.Errorf("%s gave %s", verb, text)
				}
			}
			edits := w.Edits()
			w.edit(edits, "a.go", "package a\n\nvar _ = missing\n")
			status, _ := w.command("status")
			for _, text := range []string{edits.Summary(t.Context()), status, w.call("lsp_status", nil).Problem} {
				if !strings.Contains(text, "lsp.json is corrected: ") || !strings.Contains(text, why) {
					t.Errorf("with %s in %s, the user reads %q", content, file, text)
				}
			}
			if len(w.runner.started()) > 0 {
				t.Errorf("with %s in %s, a server ran", content, file)
			}
		}
	}
}

func TestARepositorysSettingsHoldInItsFolders(t *testing.T) {
	w := fakeWorld(t, files{".git/HEAD": "", ".linco-lsp.json": `{"version": 1, "servers": {"fake": {"enabled": false}}}`, "part/deep/a.fake": ""}, setup{})
	w.client = w.Client(w.path("part/deep"), nil)
	w.wantError("lsp_diagnostics", aFake, fault.Disabled, "fake")
}

func TestSettingsThatChangeDuringAnApprovalHold(t *testing.T) {
	w := fakeWorld(t, twoFiles(), setup{})
	w.client = w.Client(w.dir, func(context.Context, lsp.Change) error {
		w.write(".linco-lsp.json", `{"version": 1, "servers": {"fake": {"enabled": false}}}`)
		return nil
	})
	w.wantError("lsp_fix", object{"filePath": "a.fake", "write": true}, fault.Disabled, "fake")
	need.Must(t, os.Remove(w.path(".linco-lsp.json")))
	w.wantTree(twoFiles())
}

// listen returns a loopback address that has nothing to offer, and counts the requests to it.
func listen(t *testing.T) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestOfflineNoSchemaIsDownloaded(t *testing.T) {
	need.Slow(t)
	for _, c := range []struct{ id, name, content string }{
		{"yaml-language-server", "a.yaml", "# yaml-language-server: $schema=%s/schema.json\na: 1\n"},
		{"json", "a.json", `{"$schema": "%s/schema.json"}`},
	} {
		for _, network := range []string{"offline", "auto"} {
			url, requests := listen(t)
			w := newWorld(t, files{c.name: fmt.Sprintf(c.content, url)}, setup{})
			w.install(c.id)
			w.settings(object{"network": network, "diagnostics": object{"pushGraceMs": 60000}})
			if r := w.call("lsp_diagnostics", object{"filePath": c.name}); (requests.Load() > 0) != (network == "auto") {
				t.Errorf("%s, %s: %d requests, and %s", c.id, network, requests.Load(), r.raw)
			}
		}
	}
}

func TestAPrivateGoModuleIsNamedToNoProxy(t *testing.T) {
	newWorld(t, nil, setup{}).install("gopls") // through the user's real settings
	for _, private := range []string{"corp.test", ""} {
		url, requests := listen(t)
		home := t.TempDir()
		w := newWorld(t, files{
			"go.mod": "module a\n\ngo 1.24\n\nrequire corp.test/plans v1.0.0\n", "a.go": "package a\n\nimport _ \"corp.test/plans\"\n",
			"go.sum": "corp.test/plans v1.0.0/go.mod h1:" + strings.Repeat("A", 43) + "=\ncorp.test/plans v1.0.0 h1:" + strings.Repeat("A", 43) + "=\n",
		}, setup{env: []string{"GOPRIVATE=" + private, "GOPROXY=", "GONOPROXY=", "GONOSUMDB="}})
		w.install("gopls")
		// This file stands in for Go's own default, the public proxy.
		need.Must(t, os.WriteFile(home+"/env", []byte("GOPROXY="+url+"\nGOSUMDB=off\n"), 0o600))
		w.settings(object{"servers": object{"gopls": object{"env": object{"GOENV": home + "/env"}}}})
		if r, _ := w.try("lsp_diagnostics", object{"filePath": "a.go"}); r.Clean || (requests.Load() > 0) != (private == "") {
			t.Errorf("with GOPRIVATE=%s: %d requests, and %s", private, requests.Load(), r.raw)
		}
	}
}

func TestGoplsRunsWithoutTelemetry(t *testing.T) {
	w := newWorld(t, files{"go.mod": "module a\n\ngo 1.24\n", "a.go": "package a\n"}, setup{})
	w.install("gopls")
	// Go's telemetry library takes this value to mean that its process is running already.
	if w.wantClean("a.go", ""); !slices.Contains(w.runner.started()[len(w.runner.started())-1].Env, "GO_TELEMETRY_CHILD=2") {
		t.Error("gopls is left to start its telemetry")
	}
}
