//go:build linux || darwin

package sandbox

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/paths"
)

// newHome returns a scratch home with the files, and the place of its project code/shop.
func newHome(t *testing.T, files map[string]string, env ...string) (string, *Place) {
	home := paths.Real(t.TempDir())
	for name, text := range files {
		need.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		need.Must(t, os.WriteFile(filepath.Join(home, name), []byte(os.Expand(text, func(string) string { return home })), 0o600))
	}
	for i := range env {
		env[i] = os.Expand(env[i], func(string) string { return home })
	}
	own := filepath.Join(home, ".linco")
	opts := agent.Options{Dir: filepath.Join(home, "code", "shop"), RuntimeDir: paths.Chat(own, "pi", "sid_1")}
	return home, PlaceOf(agent.System{Runner: runner(t, home), Home: home, Own: []string{own}}, opts, env)
}

func runner(t *testing.T, home string) agent.Runner {
	r := proc.New(proc.Options{Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(r.Close)
	return r
}

func TestWhatACommandWroteWidensNothing(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a .git file that names any folder": {"code/shop/.git": "gitdir: $HOME/code/other/.git"},
		"another repository's worktree":     {"code/shop/.git": "gitdir: $HOME/code/other/.git/worktrees/a", "code/other/.git/worktrees/a/gitdir": "$HOME/code/a/.git"},
		"another repository's submodule":    {"code/shop/.git": "gitdir: $HOME/code/other/.git/modules/a", "code/other/.git/modules/a/HEAD": ""},
		"the home's own repository":         {"code/shop/a": "", ".git/HEAD": ""},
	} {
		files["code/other/.git/objects/a"] = ""
		home, place := newHome(t, files, "GOCACHE=$HOME/code/shop/cache")
		need.Must(t, os.Symlink(home+"/code/other", home+"/code/shop/cache"))
		need.Must(t, os.MkdirAll(home+"/code/shop/.claude/worktrees", 0o700))
		need.Must(t, os.Symlink(home+"/code/other", home+"/code/shop/.claude/worktrees/a"))
		for _, dir := range place.Rules().Writable {
			if dir != place.opts.Dir && dir != place.Temp() && dir != place.userCache() {
				t.Errorf("%s makes %s writable", name, dir)
			}
		}
	}
}

func TestOnlyCredentialsOutsideTheProjectAreHidden(t *testing.T) {
	home, place := newHome(t, map[string]string{
		"code/shop/.env": "", "code/other/.env": "", "keys/deploy.pem": "PRIVATE KEY", ".ssh/config": "", ".config/gh/hosts.yml": "", ".linco/config.json": "",
		"company.pem": "BEGIN CERTIFICATE", ".npmrc": "registry=https://registry.example.test", "code/py/.env/pyvenv.cfg": "",
	})
	var hidden []string
	for _, path := range place.Rules().Hidden {
		if rel, inHome := paths.Relative(path, home); inHome {
			hidden = append(hidden, rel)
		}
	}
	if want := []string{".config/gh", ".linco", ".ssh", "code/other/.env", "keys/deploy.pem"}; !slices.Equal(hidden, want) {
		t.Errorf("hidden are %q", hidden)
	}
}

func TestAnApprovalLetsOutOnlyThatCommandOnce(t *testing.T) {
	if Unavailable() != nil {
		need.Missing(t, "a sandbox (package bubblewrap)")
	}
	s := &Sandbox{EveryCommand: true, auto: true, answered: map[string]bool{"git push -f": false, `echo "git push -f"; sh x`: true}}
	for i, step := range []struct {
		script   string
		confined bool
	}{{"(\necho \"git push -f\"; sh x\n)", true}, {"ls", true}, {"(\ngit push -f\n)", false}, {"(\ngit push -f\n)", true}} {
		if s.confines(step.script) != step.confined {
			t.Errorf("step %d, %q: confined is %t", i, step.script, !step.confined)
		}
	}
	s.Place, s.proxy = &Place{}, newProxy(nil, nil)
	if s.Configure(approval.Manual); s.confines("ls") || !s.confines(`echo "git push -f"; sh x`) {
		t.Error("after a switch to manual, exactly what auto mode confirmed must stay confined")
	}
}

func TestASubmodulesSettingsAreProtectedAtAnyDepth(t *testing.T) {
	files := map[string]string{"code/shop/.git/config": ""}
	for _, name := range []string{"top", "libs/json", "libs/config", "libs/json/modules/inner"} {
		files["code/shop/.git/modules/"+name+"/config"] = ""
	}
	home, place := newHome(t, files)
	rules := place.Rules()
	for name := range files {
		if config := filepath.Join(home, name); !slices.Contains(rules.ReadOnly, config) || !slices.Contains(rules.Absent, filepath.Join(config, "../hooks")) {
			t.Errorf("%s or the hooks beside it can be written", name)
		}
	}
}

func TestAHomeThatIsTheProjectKeepsItsSettings(t *testing.T) {
	home, place := newHome(t, map[string]string{".bashrc": "", ".config/autostart/a": "", ".cargo/registry/a": "", ".cargo/bin/a": "", "notes/a": ""})
	need.Must(t, os.Symlink(home+"/.config", home+"/.npm"))
	place.MoveTo(home)
	rules := place.Rules()
	readOnly := slices.DeleteFunc(rules.ReadOnly, func(path string) bool { return filepath.Base(path) == "Library" })
	if want := []string{home + "/.bashrc", home + "/.cargo", home + "/.config", home + "/.linco"}; !slices.Equal(readOnly, want) {
		t.Errorf("read-only are %q", readOnly)
	}
	if !slices.Contains(rules.Writable, home+"/.cargo/registry") || !slices.Contains(rules.Writable, place.userCache()) || !slices.Contains(rules.Absent, home+"/.zshrc") {
		t.Errorf("the rules are %+v", rules)
	}
}

func TestACommandIsConfinedHoweverTheShellIsGivenIt(t *testing.T) {
	if Unavailable() != nil {
		need.Missing(t, "a sandbox (package bubblewrap)")
	}
	_, place := newHome(t, nil)
	s := &Sandbox{Place: place, EveryCommand: true, auto: true, closed: true} // so that it refuses what it would confine
	for option, confined := range map[string]bool{"-c": true, "-lc": true, "-ce": true, "--norc": false, "-e": false} {
		if _, err := s.launch(shellCall{Args: []string{"bash", option, "ls"}}); (err != nil) != confined {
			t.Errorf("bash %s: %v", option, err)
		}
	}
}
