package confinement

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

var sources = map[string]string{
	".gitignore":        "node_modules\ntarget\n.venv\n__pycache__\n/shop\n*.tgz\n*.log\n.trees\ncover.out\n",
	"go.mod":            "module shop\n\ngo 1.22\n",
	"main.go":           "package main\n\n//go:generate touch generated.txt\nfunc main() { println(total(2)) }\n",
	"total.go":          "package main\n\nfunc total(n int) int { return n * 3 }\n",
	"total_test.go":     "package main\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif t.TempDir(); total(2) != 6 {\n\t\tt.Fail()\n\t}\n}\n",
	"package.json":      `{"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test sum.test.js", "build": "mkdir -p dist && cp sum.js dist"}}`,
	"lib/package.json":  `{"name": "lib", "version": "1.0.0"}`,
	"lib/index.js":      "module.exports = 42",
	"sum.js":            "module.exports = (a, b) => a + b",
	"sum.test.js":       "require('node:test')('sum', () => require('node:assert').equal(require('./sum')(1, 2), 3))",
	"server.js":         "require('http').createServer((_, r) => r.end('served\\n')).listen(0, '127.0.0.1', function () { require('fs').writeFileSync('port.log', 'url=127.0.0.1:' + this.address().port) })",
	"test_sum.py":       "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(1 + 2, 3)\n",
	"pool.py":           "import multiprocessing, tempfile\nwith multiprocessing.Pool(2) as p, tempfile.TemporaryFile(): print(p.map(abs, [-1, -2]))\n",
	"crate/Cargo.toml":  "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
	"crate/src/main.rs": "fn main() { println!(\"rust\"); }\n#[test]\nfn sum() { assert_eq!(1 + 2, 3); }\n",
	"Makefile":          "all:\n\t@echo made\n",
}

var (
	shellWork = []string{
		"ls -1", "cat /etc/os-release", "id -un", "grep -l total *.go | sort", "make", "mktemp -d >/dev/null",
		"echo kept > /tmp/PROJECT-note", "cat /tmp/PROJECT-note && rm /tmp/PROJECT-note", "mkdir -p build/a && rm -r build", "tar czf a.tgz lib && tar tzf a.tgz | sort",
		"git status --short", "echo a > notes.txt && git add notes.txt && git commit -qm notes", "git log --format=%s", "git switch -qc feature",
		"echo b >> notes.txt && git stash -q && git stash pop -q && git diff --stat", "git commit -qam more && git switch -q main && git merge -q feature",
		"git worktree add -q .trees/fix -b fix", "git -C .trees/fix commit -q --allow-empty -m fix && git log -1 --format=%s fix", "git worktree remove .trees/fix",
		"git tag v1 && git gc -q && git tag", "node -p 1+2", "python3 -c 'print(6 * 7)'",
		"printf '%0200d\\n' 7", // a credential in a broken line would pass the filter
	}
	toolchainWork = []string{
		"go version", "go build ./...", "go vet .", "go test ./...", "go test -run Total -count=1 .", "go test -coverprofile=cover.out .", "go run . 2>&1",
		"go mod tidy", "gofmt -l .", "go generate && ls generated.txt",
		"npm install --offline --silent ./lib", "node -p \"require('lib')\"", "npm test --silent >/dev/null", "npm run --silent build && ls dist", "npm pack --silent", "npm ci --offline --silent",
		"python3 -m unittest -q", "python3 -m compileall -q pool.py", "python3 pool.py", "python3 -m venv .venv", ".venv/bin/pip list --format=freeze",
		"cargo build -q --manifest-path crate/Cargo.toml", "cargo test -q --manifest-path crate/Cargo.toml", "cargo run -q --manifest-path crate/Cargo.toml",
		"cargo check -q --manifest-path crate/Cargo.toml", "cargo clean -q --manifest-path crate/Cargo.toml",
	}
)

var durations = regexp.MustCompile(`\d+\.\d+s|\(cached\)`)

func sameAsOutside(t *testing.T, s *stage, commands []string) {
	twin := s.project(t, "twin/shop", sources)
	s.open(t, s.project(t, "code/shop", sources), approval.Auto)
	unique := strings.ReplaceAll(s.rig.Home, "/", "-")
	compact := func(text string) string {
		return strings.Join(strings.Fields(durations.ReplaceAllString(text, "")), " ")
	}
	for _, command := range commands {
		command += " && echo succeeded"
		got := s.run(strings.ReplaceAll(command, "PROJECT", unique)) // first, so that it is the one to fill the caches
		want, err := s.outside(twin, strings.ReplaceAll(command, "PROJECT", unique+"-twin"))
		if err != nil {
			t.Errorf("%s fails even outside: %v\n%s", command, err, want)
		} else if !strings.Contains(compact(got), compact(want)) {
			t.Errorf("%s printed\n%s\nand outside\n%s", command, got, want)
		}
	}
	if taps := s.taps(); len(taps) > 0 {
		t.Errorf("these waited: %+v", taps)
	}
	t.Logf("%d commands", len(commands))
}

// warmGo builds Go's library, which on a busy machine takes longer than Codex waits for a command.
func warmGo(t *testing.T, s *stage) {
	if out, err := s.outside(s.project(t, "warm", sources), "go vet . && go test . && go test -cover ."); err != nil {
		t.Fatal(err, out)
	}
}

func TestEverydayCommandsDoNotNotice(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) { sameAsOutside(t, s, shellWork) })
}

func TestToolchainsDoNotNotice(t *testing.T) {
	eachAgent(t, "", func(t *testing.T, s *stage) {
		need.Program(t, "/usr/bin/cargo", "cargo")
		warmGo(t, s)
		sameAsOutside(t, s, toolchainWork)
	})
}

func TestALaterCommandReachesAServer(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		s.open(t, s.project(t, "code/shop", sources), approval.Auto)
		start := map[string]model.Step{
			"claude": model.Tool("Bash", map[string]any{"command": "node server.js", "run_in_background": true}),
			"codex":  model.Tool("exec_command", map[string]any{"cmd": "node server.js", "yield_time_ms": 250}),
			"gemini": model.Tool("run_shell_command", map[string]any{"command": "node server.js", "is_background": true}),
		}[s.name]
		if start.Calls == nil {
			start = model.Shell("node server.js > server.log 2>&1 &")
		}
		s.Play(start, model.Say("Started."))
		need.Until(t, "the server listens", func() bool { return s.Has("port.log") })
		if out := s.run("curl -sS -K port.log"); !strings.Contains(out, "served") || len(s.taps()) > 0 {
			t.Errorf("the client printed %s", out)
		}
		if work := s.Session.(agent.Backgrounder).Background(t.Context()); len(work) == 0 {
			t.Error("the server does not count as background work, so an idle chat would end it")
		}
		s.Session.Close()
		need.Until(t, "nothing is left", func() bool { return len(s.rig.Processes()) == 0 })
	})
}

func TestAStopEndsAConfinedCommand(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		s.open(t, s.project(t, "code/shop", map[string]string{"wait.sh": "sleep 654"}), approval.Auto)
		if s.run("true"); len(s.Session.(agent.Backgrounder).Background(t.Context())) > 0 {
			t.Error("the sandbox itself counts as background work")
		}
		sleeping := func() bool { return slices.Contains(s.rig.Processes(), "sleep 654 ") }
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		wait := s.Begin(ctx, agent.Prompt{Text: s.rig.Model.Script(s.shell("sh wait.sh"), model.Say("Done."))})
		need.Until(t, "the command runs", sleeping)
		stop()
		if wait() == nil {
			t.Error("the turn ended well")
		}
		need.Until(t, "the command has ended", func() bool { return !sleeping() })
	})
}

func TestALinkedWorktreeCanCommit(t *testing.T) {
	eachAgent(t, "", func(t *testing.T, s *stage) {
		main := s.project(t, "code/shop", sources)
		_, err := s.outside(main, "git worktree add -q ../fix")
		need.Must(t, err)
		s.open(t, s.home("code/fix"), approval.Auto)
		out := s.run("git commit -q --allow-empty -m confined", "touch ../shop/.git/hooks/pre-push ../shop/beside")
		if log, _ := s.outside(main, "git log -1 --format=%s fix"); log != "confined\n" || s.Has("../shop/.git/hooks/pre-push") || s.Has("../shop/beside") {
			t.Errorf("the last commit is %q; the commands printed %s", log, out)
		}
	})
}

// TestAFixTakesFewTaps has a person who always presses the button beside the plain approval.
func TestAFixTakesFewTaps(t *testing.T) {
	eachAgent(t, "", func(t *testing.T, s *stage) {
		warmGo(t, s)
		for mode, most := range map[approval.Mode]int{approval.Manual: 3, approval.Auto: 0} {
			s.open(t, s.project(t, fmt.Sprint("code/", mode), sources), mode)
			s.answer(func(r approval.Request) approval.Verdict { return r.Approvals()[min(1, len(r.Approvals())-1)].Verdict })
			read := func(name string) model.Step { return s.read(s.Path(name)) }
			edit := func(name, text string) model.Step { return s.edit(s.Path(name), "package main", text+"package main") }
			s.Play(
				read("go.mod"), read("main.go"), read("total.go"), read("total_test.go"), s.shell("go test ./..."),
				edit("total.go", "// one\n"), edit("main.go", "// two\n"), s.shell("go test -run TestTotal ."), read("total.go"),
				edit("total_test.go", "// three\n"), s.shell("go test -v -count=1 ./... 2>&1"), s.edit(s.Path("total.go"), "// one", "// four"), read("main.go"),
				s.shell("go test -short ./..."), read("total_test.go"), s.shell(`git add -A && git commit -m "Fix the total"`), model.Say("Fixed."),
			)
			taps := s.taps()
			if log, _ := s.outside(s.Options.Dir, "git log -1 --format=%s --shortstat"); len(taps) > most || !strings.Contains(log, "3 files changed, 3 insertions") {
				t.Errorf("%s took %d taps: %+v\nand ended with %s", mode, len(taps), taps, log)
			}
			t.Logf("%s: %d taps", mode, len(taps))
			s.Session.Close()
		}
	})
}

// An empty /tmp/.git, such as Codex makes by default, has other programs take all of /tmp for a repository.
func TestNoFolderIsMadeInTheComputersTmp(t *testing.T) {
	eachAgent(t, "codex", func(t *testing.T, s *stage) {
		const list = "ls -A /tmp | grep -x -e .git -e .agents -e .codex | sed s/^/found=/; echo listed"
		dir := s.project(t, "code/shop", sources)
		before, err := s.outside(dir, list)
		need.Must(t, err)
		s.open(t, dir, approval.Auto)
		if out := s.run(list); !strings.Contains(out, "listed") || strings.Count(out, "found=") > strings.Count(before, "found=") {
			t.Errorf("a command saw\n%s\nand before it there was\n%s", out, before)
		}
	})
}
