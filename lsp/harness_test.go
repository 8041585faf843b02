package lsp_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	kit "linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

type (
	object = map[string]any
	files  = map[string]string
)

// trust trusts every folder, or none. It never trusts the temporary folder whole, where other tests can leave a .git.
type trust struct {
	refused atomic.Bool
	asked   atomic.Int32
}

func (t *trust) Trusted(dir string) bool { return !t.refused.Load() && dir != os.TempDir() }
func (t *trust) Need(string)             { t.asked.Add(1) }

// runner is the real one, and remembers what it started.
type runner struct {
	*proc.Runner
	mu        sync.Mutex
	commands  []*exec.Cmd
	processes []lsp.Process
}

func (r *runner) Start(cmd *exec.Cmd) (lsp.Process, error) {
	process, err := r.Runner.Start(cmd)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.commands, r.processes = append(r.commands, cmd), append(r.processes, process)
	}
	return process, err
}

func (r *runner) started() []*exec.Cmd {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.commands)
}

func (r *runner) alive() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, process := range r.processes {
		select {
		case <-process.Done():
		default:
			n++
		}
	}
	return n
}

// A world is a Manager with one workspace.
type world struct {
	*testing.T
	*lsp.Manager
	client    *lsp.Client
	home, dir string
	trust     *trust
	runner    *runner
}

type setup struct {
	lsp.Options
	env []string // added to the test's own
}

func newWorld(t *testing.T, content files, s setup) *world {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	need.Must(t, err)
	w := &world{T: t, home: filepath.Join(base, "home"), dir: filepath.Join(base, "我的 project #1"), trust: &trust{}}
	need.Must(t, os.Mkdir(w.home, 0o700))
	need.Must(t, os.Mkdir(w.dir, 0o700))
	w.runner = &runner{Runner: proc.New(proc.Options{Env: slices.Concat(without(os.Environ(), s.env), s.env)})}
	s.Home, s.Runner, s.Trust, s.Files = w.home, w.runner, w.trust, kit.Files{}
	w.Manager = lsp.New(s.Options)
	w.client = w.Client(w.dir, nil)
	t.Cleanup(func() {
		if w.Close(); w.runner.alive() > 0 {
			t.Errorf("%d processes outlived Close", w.runner.alive())
		}
		w.runner.Close()
	})
	w.writeAll(content)
	return w
}

func without(env, replaced []string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(replaced, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	})
}

// install installs servers by their recipes, into a folder that outlives the test.
func (w *world) install(ids ...string) {
	w.Helper()
	need.Must(w.T, os.MkdirAll(need.Cache("lsp"), 0o700))
	if os.Symlink(need.Cache("lsp"), filepath.Join(w.home, "lsp")) != nil {
		need.Missing(w.T, "the right to make symbolic links")
	}
	for _, id := range ids {
		if id != "gopls" {
			need.Program(w.T, "npm", "npm")
		}
		_, err := w.Command(w.Context(), w.dir, "install", id)
		need.Must(w.T, err)
	}
	w.runner.mu.Lock()
	defer w.runner.mu.Unlock()
	w.runner.commands = nil
}

func (w *world) settings(content object) {
	content["version"] = 1
	data, _ := json.Marshal(content)
	need.Must(w.T, os.WriteFile(filepath.Join(w.home, "lsp.json"), data, 0o600))
}

func (w *world) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

func (w *world) write(name, content string) {
	w.Helper()
	need.Must(w.T, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	need.Must(w.T, os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *world) writeAll(content files) {
	for name, text := range content {
		w.write(name, text)
	}
}

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	need.Must(w.T, err)
	return string(data)
}

// tree returns every file of the workspace but the servers' own caches.
func (w *world) tree() files {
	all := files{}
	need.Must(w.T, fs.WalkDir(os.DirFS(w.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if entry.Name() == ".cache" || entry.Name() == "target" || entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			all[name] = w.read(name)
		}
		return err
	}))
	return all
}

func (w *world) wantTree(want files) {
	w.Helper()
	if got := w.tree(); !maps.Equal(got, want) {
		for name := range got {
			if got[name] != want[name] {
				w.Fatalf("%s holds %q, want %q", name, got[name], want[name])
			}
		}
		w.Fatalf("%d files, want %d", len(got), len(want))
	}
}

type item struct {
	Path, Text, Message, Name, Container, Caller, ServerID string
	Line, Character, Severity                              int
}

// result holds the fields of every tool's result.
type result struct {
	raw                                      string
	Clean, Truncated, Trusted                bool
	Total, FilesChecked, FileCount           int
	Diagnostics, Definitions, References     []item
	Implementations, Callers, Symbols        []item
	Hover, PreviewID, Diff, Problem, Network string
	Unconfirmed, Files                       any
	ServersUsed                              []string
	Omissions                                []struct{ Path, Reason string }
	Failures                                 []struct{ ServerID, Code string }
	CodeActions                              []struct{ ID, Title, Kind, Diff string }
	AlsoMentionedIn                          struct{ Files []string }
	LeftOver                                 struct{ Places []string }
	Mutation                                 struct {
		Status    string
		FileCount int
	}
}

func (w *world) try(tool string, args object) (result, error) {
	w.Helper()
	arguments, _ := json.Marshal(args)
	raw, err := w.client.Call(w.Context(), tool, arguments)
	r := result{raw: string(raw)}
	if err != nil {
		r.raw = err.Error()
	} else {
		need.Must(w.T, json.Unmarshal(raw, &r))
	}
	w.wantPublic(r.raw)
	return r, err
}

// wantPublic holds every output of every test to the bounds on size and privacy.
func (w *world) wantPublic(output string) {
	w.Helper()
	if len(output) > 12_000 {
		w.Errorf("an output of %d bytes", len(output))
	}
	for _, private := range []string{filepath.Dir(w.dir), need.Root(), secret} {
		if strings.Contains(output, private) {
			w.Errorf("%q is in the output %s", private, output)
		}
	}
}

const secret = "s3cr3t-v4lue"

func (w *world) call(tool string, args object) result {
	w.Helper()
	r, err := w.try(tool, args)
	if err != nil {
		w.Fatalf("%s %v: %v", tool, args, err)
	}
	return r
}

func (w *world) wantError(tool string, args object, code fault.Code, hint string) {
	w.Helper()
	if r, err := w.try(tool, args); !fault.Is(err, code) || !strings.Contains(r.raw, hint) {
		w.Errorf("%s %v gave %s, want %s with %q", tool, args, r.raw, code, hint)
	}
}

func (w *world) command(words ...string) (string, error) {
	w.Helper()
	text, err := w.Command(w.Context(), w.dir, words...)
	if err != nil {
		text = err.Error()
	}
	w.wantPublic(text)
	return text, err
}

func (w *world) errorsIn(name string) result {
	w.Helper()
	return w.call("lsp_diagnostics", object{"filePath": name, "severity": "error"})
}

func (w *world) wantClean(name, when string) {
	w.Helper()
	if r := w.errorsIn(name); !r.Clean {
		w.Fatalf("%s: %s is not clean: %s", when, name, r.raw)
	}
}

func (w *world) wantBroken(name, mention, when string) {
	w.Helper()
	if r := w.errorsIn(name); r.Clean || !strings.Contains(r.raw, mention) || len(r.Diagnostics) == 0 {
		w.Fatalf("%s: %s has no error about %q: %s", when, name, mention, r.raw)
	}
}

// rename previews a rename and applies it.
func (w *world) rename(args object) result {
	w.Helper()
	args["previewId"] = w.call("lsp_rename", args).PreviewID
	return w.call("lsp_rename", args)
}
