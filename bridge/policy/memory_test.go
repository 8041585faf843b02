package policy

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

// desktop is one chat in one project, with a person who can answer.
type desktop struct {
	*testing.T
	broker  *approval.Broker
	chat    *Chat
	mode    approval.Mode
	project string
}

func newDesktop(t *testing.T) *desktop {
	home := t.TempDir()
	d := &desktop{T: t, broker: newBroker(), mode: approval.Manual, project: filepath.Join(home, "shop")}
	need.Must(t, os.Mkdir(d.project, 0o700))
	d.chat = (&Policy{UserHome: home, Own: []string{filepath.Join(home, ".linco")}}).Chat(t.TempDir(), func() approval.Mode { return d.mode })
	return d
}

func (d *desktop) open(r approval.Request) *approval.Ticket {
	r.Kind, r.Chat, r.Project = approval.Permission, "chat", d.project
	ticket := d.broker.Open(r, d.chat)
	d.Cleanup(ticket.Withdraw)
	return ticket
}

func (d *desktop) waits(r approval.Request) bool {
	_, settled := d.open(r).Settled()
	return !settled
}

// accept takes the request's offer, and returns its label.
func (d *desktop) accept(r approval.Request) string {
	d.Helper()
	r = d.open(r).Request
	if len(r.Offers) != 1 {
		d.Fatalf("%s offers %+v", r.Subject(), r.Offers)
	}
	need.Must(d, d.broker.Answer(r.ID, approval.Answer{Verdict: r.Offers[0].Verdict}))
	return r.Offers[0].Label
}

func run(command string) approval.Request { return approval.Request{Command: command} }

func TestARememberedStartCoversOnlyWhatItSays(t *testing.T) {
	d := newDesktop(t)
	for _, step := range [][2]string{
		{"go test ./...", "Allow go test …"}, {"go test -v . | tail -5", "Allow tail …"},
		{`git add -A && git commit -m "x"`, "Allow git add …, git commit …"}, {"npm run lint", "Allow npm run lint …"},
	} {
		if got := d.accept(run(step[0])); got != step[1] {
			t.Errorf("%s offers %q", step[0], got)
		}
	}
	for _, command := range []string{
		`go test`, `go test -run 'A|B' ./cart 2>&1 | tail -20`, `go test . >/dev/null; go test ./x`, `npm run lint -- --fix`,
		"git commit -m \"$(cat <<'END'\nFix $it\nEND\n)\"",
	} {
		if d.waits(run(command)) {
			t.Errorf("%s waits", command)
		}
	}
	for _, command := range []string{
		`go build`, `go testx`, `./go test`, `go test . && touch x`, `go test . | sh`, `go test >out`, `go test <in`, `go test >&out`, `go test $(touch x)`,
		"go test `touch x`", `go test "$A"`, `go test <(touch x)`, `GOFLAGS=-x go test`, `go test -exec ./x`, `go test --toolexec=x`, `go test {-exec,x}`,
		`go test &`, `(go test)`, `go() { x; }; go test`, `go test ../other`, `tail ~/notes`, `tail .env`, `npm run deploy`, `git -c a=b commit`,
		"git commit -m \"$(cat <<END\n$(touch x)\nEND\n)\"", "go test \"$(cat <<'END'\n-exec=x\nEND\n)\"", `go test "`,
	} {
		if !d.waits(run(command)) {
			t.Errorf("%s is covered", command)
		}
	}
	if d.mode = approval.Auto; !d.waits(approval.Request{Command: "go test", Unsandboxed: true}) {
		t.Error("a remembered start leaves the sandbox")
	}
	d.mode = approval.Manual
	if d.chat.Forget(); !d.waits(run("go test")) {
		t.Error("it is still remembered")
	}
}

func TestNoStartIsOfferedForWhatRunsAnything(t *testing.T) {
	d := newDesktop(t)
	for _, command := range []string{
		`sh x.sh`, `bash -c ls`, `python3.12 x.py`, `node x.js`, `env ls`, `xargs ls`, `timeout 5 ls`, `npx jest`, `go run .`, `uv run pytest`, `docker exec a ls`,
		`sed -n 1p a`, `find .`, `git`, `git config a b`, `make test SHELL=x`, `sudo ls`, `rm -rf build`, `git push --force`, `npm publish`, `. ./x`,
	} {
		if r := d.open(run(command)).Request; len(r.Offers) > 0 {
			t.Errorf("%s offers %+v", command, r.Offers)
		}
	}
	ticket := d.open(run("sh x.sh"))
	need.Must(t, d.broker.Answer(ticket.Request.ID, approval.Answer{Verdict: approval.AllowStarts}))
	if answer, _ := ticket.Settled(); answer.Verdict != approval.Allow || !d.waits(run("sh x.sh")) {
		t.Error("an approval that was not offered was remembered")
	}
}

func TestAllowedEditsStayInTheProject(t *testing.T) {
	d := newDesktop(t)
	edit := func(name string) approval.Request {
		return approval.Request{Tool: "Edit", Diff: "+x", Paths: []string{filepath.Join(d.project, name)}}
	}
	waiting := d.open(edit("b.go"))
	d.accept(edit("a.go"))
	if _, settled := waiting.Settled(); !settled || d.waits(edit("cart/new.go")) {
		t.Error("another edit in the project waits")
	}
	for _, name := range []string{"../a.go", ".env", ".git/config", "sub/.git/hooks/pre-push", ".claude/settings.json", ".mcp.json"} {
		if !d.waits(edit(name)) {
			t.Errorf("an edit of %s is covered", name)
		}
	}
	if d.project = t.TempDir(); !d.waits(edit("a.go")) {
		t.Error("an edit in another project is covered")
	}
}

func TestHostsAndFoldersHoldForOneProjectUntilWithdrawn(t *testing.T) {
	d := newDesktop(t)
	d.mode = approval.Auto
	p, host := d.chat.Policy(), approval.Request{Host: "registry.example.test"}
	edit := approval.Request{Diff: "+x", Paths: []string{filepath.Join(p.UserHome, "data", "a")}}
	need.Must(t, os.Mkdir(filepath.Join(p.UserHome, "data"), 0o700))
	d.accept(host)
	need.Must(t, p.AllowFolder(d.project, "~/data", approval.Origin{}))
	if d.waits(host) || d.waits(edit) || !d.waits(approval.Request{Host: "example.test"}) || len(p.Grants(t.TempDir()).Hosts) > 0 {
		t.Errorf("allowed: %+v", p.Grants(d.project))
	}
	need.Must(t, p.Withdraw(d.project, "Registry.example.test", approval.Origin{}))
	need.Must(t, p.Withdraw(d.project, "../data", approval.Origin{}))
	if !d.waits(host) || !d.waits(edit) || p.Withdraw(d.project, "other.test", approval.Origin{}) == nil {
		t.Errorf("after the withdrawals: %+v", p.Grants(d.project))
	}
	need.Must(t, os.Mkdir(filepath.Join(p.UserHome, ".ssh"), 0o700))
	for _, folder := range []string{"~", "/", "~/.ssh", "~/.linco", "~/missing"} {
		if err := p.AllowFolder(d.project, folder, approval.Origin{}); err == nil {
			t.Errorf("%s was allowed", folder)
		}
	}
	for _, host := range []string{"", "*", "https://example.test", "a b"} {
		if p.AllowHost(d.project, host, approval.Origin{}) == nil {
			t.Errorf("%q was allowed", host)
		}
	}
}

func TestLeavingTheSandboxSaysSoAndDangerIsKeptForTheTurnsEnd(t *testing.T) {
	d := newDesktop(t)
	d.mode = approval.Auto
	if r := d.open(approval.Request{Command: "make", Unsandboxed: true}).Request; !slices.Contains(r.Dangers, outsideSandbox) {
		t.Errorf("the warning is %q", r.Dangers)
	}
	for _, command := range []string{"make", "rm -rf build"} {
		if answer, _ := d.open(approval.Request{Command: command, Sandboxed: true}).Settled(); !answer.Confined {
			t.Errorf("%s: %+v", command, answer)
		}
	}
	if list, _ := d.chat.Confirmed(); len(list) != 1 || list[0].Command != "rm -rf build" {
		t.Errorf("confirmed: %+v", list)
	}
}

func TestNoEarlierApprovalLetsACommandOutInAutoMode(t *testing.T) {
	d := newDesktop(t)
	leaving := approval.Request{Command: "make test", Unsandboxed: true}
	for _, mode := range []approval.Mode{approval.Manual, approval.Auto} {
		d.mode = mode
		r := d.open(leaving).Request
		need.Must(t, d.broker.Answer(r.ID, approval.Answer{Verdict: approval.AllowForChat}))
		if d.mode = approval.Auto; !d.waits(leaving) || r.CanRemember() != (mode == approval.Manual) {
			t.Errorf("an approval from %s mode covers it, or was offered in vain", mode)
		}
	}
	if d.mode = approval.Manual; d.waits(leaving) {
		t.Error("manual mode has forgotten it")
	}
}

func TestACommandThatChangesSettingsWaitsUnlessConfined(t *testing.T) {
	d := newDesktop(t)
	d.accept(run("cp a b"))
	if d.waits(run("cp a c")) || !d.waits(run("cp a .git/hooks/pre-push")) {
		t.Error("a remembered start does not cover just the ordinary files")
	}
	d.mode = approval.Auto
	for command, waits := range map[string]bool{
		"echo x > .git/hooks/pre-push": true, "cd .claude && tee settings.json": true, "sed -i s/a/b/ .mcp.json": true,
		"cat .git/HEAD > head": false, "cd .claude/worktrees/fix && touch a": false, "touch .gitignore": false,
	} {
		if d.waits(run(command)) != waits || d.waits(approval.Request{Command: command, Sandboxed: true}) {
			t.Errorf("%s: want waiting to be %t without a sandbox, and false in one", command, waits)
		}
	}
}

func TestAHomeThatIsTheProjectKeepsItsSettings(t *testing.T) {
	d := newDesktop(t)
	d.mode, d.project = approval.Auto, d.chat.Policy().UserHome
	for name, waits := range map[string]bool{".bashrc": true, ".config/autostart/a.desktop": true, "notes.md": false, "shop/.gitignore": false} {
		if d.waits(approval.Request{Tool: "Edit", Diff: "+x", Paths: []string{filepath.Join(d.project, name)}}) != waits {
			t.Errorf("an edit of %s: want waiting to be %t", name, waits)
		}
	}
}
