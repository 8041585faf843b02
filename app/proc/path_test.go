//go:build linux || darwin

package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

// atLogin returns a Runner as a start at login has it: a bare PATH, and bash with these start-up lines.
func atLogin(t *testing.T, rc string) (*Runner, string) {
	home := t.TempDir()
	write(t, filepath.Join(home, ".bash_profile"), ". ~/.bashrc\n")
	write(t, filepath.Join(home, ".bashrc"), "case $- in *i*) ;; *) return;; esac\necho >>~/probes\n"+rc)
	r := runner(t, "")
	r.fixed, r.env = false, []string{"HOME=" + home, "PATH=/usr/bin:/bin", "SHELL=" + need.Program(t, "bash", "bash")}
	return r, home
}

func TestFindsProgramsFromALoginStart(t *testing.T) {
	r, home := atLogin(t, `echo Welcome; PATH="$HOME/my tools:.:$PATH"`)
	write(t, filepath.Join(home, "my tools/an-agent"), "#!/usr/bin/env its-runtime\n")
	write(t, filepath.Join(home, "my tools/its-runtime"), "#!/bin/sh\necho ran\n")
	write(t, filepath.Join(home, ".local/bin/usual"), "")

	if _, err := r.LookPath(t.Context(), "sh"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(home, "probes")); err == nil {
		t.Error("asked the shell about a program on the inherited PATH")
	}
	cmd, err := r.Command(t.Context(), "an-agent")
	if err != nil {
		t.Fatal(err)
	}
	if out, err := cmd.Output(); string(out) != "ran\n" {
		t.Errorf("output %q, %v", out, err)
	}
	if slices.Contains(filepath.SplitList(getenv(cmd.Env, "PATH")), ".") {
		t.Error("the child's PATH has a relative folder")
	}
	for program, found := range map[string]bool{"usual": true, "~/.local/bin/usual": true, "absent": false, "/absent/sh": false, "": false} {
		if _, err := r.LookPath(t.Context(), program); found && err != nil || !found && !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("%q: %v", program, err)
		}
	}
	if probes, _ := os.ReadFile(filepath.Join(home, "probes")); len(probes) != 1 {
		t.Errorf("asked the shell %d times", len(probes))
	}
}

func TestProgramsGetTheTerminalsEnvironment(t *testing.T) {
	r, home := atLogin(t, `export HTTPS_PROXY=from-bashrc SSH_AUTH_SOCK=~/ended LINES_TWO=$'a\nb=c' LINCO_TOKEN=id:in-profile COPY=id:in-profile OLD=ours-in-config; unset DROPPED`)
	write(t, filepath.Join(home, ".bash_profile"), "echo Welcome; export ANTHROPIC_AUTH_TOKEN=from-profile\n") // which does not read .bashrc
	r.env = append(r.env, "HTTPS_PROXY=from-login", "DROPPED=1", "SSH_AUTH_SOCK=/desktop/agent")
	r.Hide("ours-in-config")
	check := func(r *Runner, want map[string]string) {
		t.Helper()
		cmd, err := r.Command(t.Context(), "sh")
		need.Must(t, err)
		for name, value := range want {
			if got := getenv(cmd.Env, name); got != value || getenv(r.Environ(t.Context()), name) != value {
				t.Errorf("%s = %q, want %q", name, got, value)
			}
		}
	}
	want := map[string]string{"ANTHROPIC_AUTH_TOKEN": "from-profile", "SSH_AUTH_SOCK": "/desktop/agent", "LINCO_TOKEN": "", "COPY": "", "OLD": "", markVariable: ""}
	if runtime.GOOS == "linux" { // a terminal on macOS reads only the profile
		want["HTTPS_PROXY"], want["LINES_TWO"], want["DROPPED"] = "from-bashrc", "a\nb=c", ""
	}
	check(r, want)

	inTerminal := runner(t, "")
	inTerminal.fixed, inTerminal.env = false, append(r.env, "TERM=xterm", "HTTPS_PROXY=typed")
	check(inTerminal, map[string]string{"HTTPS_PROXY": "typed", "ANTHROPIC_AUTH_TOKEN": "from-profile"})
}

func TestASlowOrFailingShell(t *testing.T) {
	for name, firstTime := range map[string]string{"answers late": "until [ -e go ]; do sleep 0.05; done", "hangs": stubborn, "exits": "until [ -e go ]; do sleep 0.05; done; exit"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, home := atLogin(t, "if mkdir once; then "+firstTime+"; fi; PATH=~/tools:$PATH")
			write(t, filepath.Join(home, "tools/an-agent"), "")
			r.terminal.wait, r.terminal.retry = 0, 0
			if name == "hangs" {
				r.terminal.limit = 3 * time.Second
			}
			if _, err := r.Command(t.Context(), "sh"); err != nil || r.ShellProblem(t.Context()) == nil {
				t.Errorf("before the shell has answered: %v, and the problem is %v", err, r.ShellProblem(t.Context()))
			}
			write(t, filepath.Join(home, "go"), "")
			need.Until(t, "the agent is found", func() bool {
				_, err := r.LookPath(t.Context(), "an-agent")
				return err == nil
			})
			need.Must(t, r.ShellProblem(t.Context()))
			if name == "hangs" && running(home) {
				t.Error("the shell that hung is still there")
			}
		})
	}
}

// running reports whether the process that noted its id in dir is alive.
func running(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	p, ok := lookUp(pid)
	return ok && pid != 0 && !p.dead
}

func TestChildrenGetNoSecrets(t *testing.T) {
	kept := []string{"ANTHROPIC_API_KEY=theirs", "LINCO_HOME=/h", "WORD=cabs", "EMPTY=", "PATH=/usr/bin:/bin"}
	r := New(Options{Hide: []string{"first-secret", "ab", ""}, Env: append([]string{
		"LINCO_TOKEN=id:from-env", "LINCO_APP_SECRET=x", "LINCO_CLAUDE_APP_ID=y", "LINCO_HERMES_API_KEY=z", "CLAUDECODE=1",
		"COPY=id:from-env", "URL=wss://host/?t=first-secret", "SHORT=ab", "LATER=second-secret",
	}, kept...)})
	defer r.Close()
	r.Hide("second-secret")
	found, err := r.Command(t.Context(), "env")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range []*exec.Cmd{found, exec.Command(found.Path)} {
		var out strings.Builder
		cmd.Stdout = &out
		p, err := r.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		<-p.Done()
		got := slices.DeleteFunc(strings.Fields(out.String()), func(e string) bool { return isVariable(e, markVariable) })
		if !slices.Equal(got, kept) {
			t.Errorf("the child saw %q", got)
		}
	}
}

func TestOpen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("would open a real window")
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "xdg-open"), "#!/bin/sh\necho \"$1$LINCO_TOKEN\" >>\"$0.log\"\n")
	t.Setenv("PATH", dir)
	t.Setenv("LINCO_TOKEN", "secret")
	for _, bad := range []string{"--help", ".", "file:///", filepath.Join(dir, "xdg-open")} {
		if Open(bad) == nil {
			t.Errorf("opened %q", bad)
		}
	}
	const address = "http://127.0.0.1/?a=$(b)&c"
	if err := Open(address); err != nil {
		t.Fatal(err)
	}
	need.Until(t, "the opener has the address and no secret", func() bool {
		got, _ := os.ReadFile(filepath.Join(dir, "xdg-open.log"))
		return string(got) == address+"\n"
	})
}

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\a b\x.cmd`, []string{`" & calc`, `%PATH%`, `dir\`, `\"`, ``})
	want := `cmd.exe /d /e:on /v:off /s /c ""C:\a b\x.cmd" """ & calc" "%%cd:~,%PATH%%cd:~,%" "dir\\" "\\""" """`
	if got != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	if _, err := batchLine("x.cmd", []string{"a\ncalc"}); err == nil {
		t.Error("passed a line break to cmd.exe")
	}
}

func TestBypassShim(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "node"), "")
	shim := filepath.Join(dir, "tool.cmd")
	for text, want := range map[string][]string{
		"SET \"_prog=node\"\r\ntitle %COMSPEC% & \"%_prog%\"  \"%dp0%\\lib\\cli.js\" %*\r\n": {dir + "/node", dir + "/lib/cli.js", "arg"},
		"CALL :find_dp0\r\n\"%dp0%\\lib\\tool.exe\"   %*\r\n":                                {dir + "/lib/tool.exe", "arg"},
		"SET \"_prog=python\"\r\n\"%_prog%\"  \"%dp0%\\lib\\cli.py\" %*\r\n":                 {shim, "arg"},
		"@echo off\r\njava -jar tool.jar %*\r\n":                                             {shim, "arg"},
	} {
		write(t, shim, text)
		file, args := runner(t, "").bypassShim(shim, []string{"arg"}, nil)
		if got := append([]string{file}, args...); !slices.Equal(got, want) {
			t.Errorf("%q runs %q", text, got)
		}
	}
}
