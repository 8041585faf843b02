package lsp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	kit "linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/lsp"
)

// benchClient serves a workspace with the fake server, whose own time is next to nothing.
func benchClient(b *testing.B, files int, name func(int) string) (call func(tool, args string) result, dir string) {
	home, dir := b.TempDir(), b.TempDir()
	settings, _ := json.Marshal(object{"version": 1, "servers": object{"fake": fakeRoute("pull")}})
	need.Must(b, os.WriteFile(filepath.Join(home, "lsp.json"), settings, 0o600))
	for i := range files {
		path := filepath.Join(dir, name(i))
		need.Must(b, os.MkdirAll(filepath.Dir(path), 0o700))
		need.Must(b, os.WriteFile(path, []byte("old\n"), 0o600))
	}
	m := lsp.New(lsp.Options{Home: home, Runner: proc.New(proc.Options{Env: os.Environ()}), Trust: &trust{}, Files: kit.Files{}})
	b.Cleanup(m.Close)
	client := m.Client(dir, nil)
	return func(tool, args string) (r result) {
		raw, err := client.Call(b.Context(), tool, json.RawMessage(args))
		need.Must(b, err)
		need.Must(b, json.Unmarshal(raw, &r))
		return r
	}, dir
}

func BenchmarkEditToDiagnostics(b *testing.B) {
	for _, files := range []int{100, 100_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			call, dir := benchClient(b, files, func(i int) string { return fmt.Sprintf("%d/%d.fake", i/20, i) })
			call("lsp_diagnostics", `{"filePath": "0/0.fake"}`)
			for i := 0; b.Loop(); i++ {
				need.Must(b, os.WriteFile(filepath.Join(dir, "0/0.fake"), fmt.Append(nil, "error ", i), 0o600))
				call("lsp_diagnostics", `{"filePath": "0/0.fake"}`)
			}
			descriptors, _ := os.ReadDir("/proc/self/fd")
			b.ReportMetric(float64(len(descriptors)), "descriptors")
		})
	}
}

func BenchmarkRename(b *testing.B) {
	for _, files := range []int{100, 1000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			call, _ := benchClient(b, files, func(i int) string { return fmt.Sprint(i, ".fake") })
			const args = `{"filePath": "0.fake", "line": 1, "character": 0, "newName": "old_"`
			for b.Loop() {
				call("lsp_rename", args+`, "previewId": "`+call("lsp_rename", args+"}").PreviewID+`"}`)
			}
		})
	}
}
