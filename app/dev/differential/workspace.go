package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/safefile"
	"linco-tray/lsp"
)

// A project is a folder, and the commands that judge it.
type project struct {
	dir                string
	sources            []string
	build, check, test string
	lax                bool
}

// A workspace is a scratch copy of a project, with language servers of its own.
type workspace struct {
	project
	scratch string
	runner  *proc.Runner
	manager *lsp.Manager
	client  *lsp.Client
}

type trustAll struct{}

func (trustAll) Trusted(string) bool { return true }
func (trustAll) Need(string)         {}

func newWorkspace(p project) (*workspace, error) {
	scratch, err := os.MkdirTemp("", "differential")
	if err != nil {
		return nil, err
	}
	w := &workspace{project: p, scratch: scratch, runner: proc.New(proc.Options{Env: os.Environ()})}
	home := filepath.Join(scratch, "home")
	w.dir = filepath.Join(scratch, "project")
	w.manager = lsp.New(lsp.Options{Home: home, Runner: w.runner, Trust: trustAll{}, Files: safefile.Files{}})
	w.client = w.manager.Client(w.dir, nil)
	// The longest waits that the settings allow, so that a busy machine gives the same answers as an idle one.
	// The project's dependencies are installed, so Cargo need not download anything.
	const settings = `{"version": 1, "diagnostics": {"requestTimeoutMs": 60000, "pushGraceMs": 30000},
		"servers": {"rust-analyzer": {"env": {"CARGO_NET_OFFLINE": "true"}}}}`
	err = errors.Join(
		os.CopyFS(w.dir, os.DirFS(p.dir)),
		os.RemoveAll(filepath.Join(w.dir, ".git")), // a worktree's would lead back to the original
		os.Mkdir(home, 0o700),
		os.WriteFile(filepath.Join(home, "lsp.json"), []byte(settings), 0o600),
		os.MkdirAll(need.Cache("lsp"), 0o700),
		os.Symlink(need.Cache("lsp"), filepath.Join(home, "lsp")),
	)
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) close() {
	w.manager.Close()
	w.runner.Close()
	os.RemoveAll(w.scratch)
}

// run runs a program in the copy. Its error holds the end of the output.
func (w *workspace) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = w.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", args[len(args)-1], err, output[max(0, len(output)-1500):])
	}
	return strings.TrimSpace(string(output)), nil
}

func (w *workspace) shell(ctx context.Context, command string) error {
	_, err := w.run(ctx, "sh", "-c", command)
	return err
}

func (w *workspace) git(ctx context.Context, args ...string) (string, error) {
	return w.run(ctx, "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"}, args...)...)
}

type arguments = map[string]any

func (w *workspace) tool(ctx context.Context, name string, args arguments) (gjson.Result, error) {
	encoded, _ := json.Marshal(args)
	result, err := w.client.Call(ctx, name, encoded)
	return gjson.ParseBytes(result), err
}
