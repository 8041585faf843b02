//go:build linux || darwin

package proc

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
)

var _ agent.Runner = (*Runner)(nil)

func runner(t *testing.T, home string) *Runner {
	r := New(Options{Home: home, Env: []string{"PATH=/usr/bin:/bin"}})
	r.grace = 200 * time.Millisecond
	t.Cleanup(r.Close)
	return r
}

// script starts a shell script in a folder of its own.
func script(t *testing.T, r *Runner, text string) (Process, string) {
	t.Helper()
	cmd, err := r.Command(t.Context(), "sh", "-c", text)
	if err != nil {
		t.Fatal(err)
	}
	cmd.Dir = t.TempDir()
	p, err := r.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	return p, cmd.Dir
}

// stubborn ignores polite requests, and writes its id to the file "pid".
const stubborn = `sh -c 'trap "" TERM; echo $$ >pid; exec sleep 300'`

func noted(t *testing.T, dir string) identity {
	t.Helper()
	var p entry
	need.Until(t, "the process has noted its id", func() (ok bool) {
		text, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		p, ok = lookUp(pid)
		return ok && pid != 0
	})
	return p.identity
}

func alive(id identity) bool {
	p, ok := lookUp(id.PID)
	return ok && p.identity == id && !p.dead
}

func TestStopEndsTheWholeTree(t *testing.T) {
	need.Program(t, "setsid", "util-linux")
	for name, text := range map[string]string{
		"the program itself":          "exec " + stubborn,
		"a child":                     stubborn + " & wait",
		"an orphan in a new session":  "(setsid " + stubborn + " &); sleep 300",
		"an orphan with no mark":      "(env -i " + stubborn + " &); sleep 300",
		"no mark, in another session": "env -i setsid " + stubborn + " & wait",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			r := runner(t, home)
			_, otherDir := script(t, r, "exec "+stubborn)
			p, dir := script(t, r, text)
			victim, other := noted(t, dir), noted(t, otherDir)
			p.Stop()
			if alive(victim) || !alive(other) || p.Err() == nil {
				t.Errorf("after Stop: its process alive %v, another tree alive %v, Err %v", alive(victim), alive(other), p.Err())
			}
			r.Close()
			if notes, _ := os.ReadDir(r.notesDir()); alive(other) || len(notes) > 0 {
				t.Errorf("after Close: alive %v, notes %v", alive(other), notes)
			}
			if _, err := r.Start(exec.Command("true")); !errors.Is(err, ErrClosed) {
				t.Errorf("Start after Close: %v", err)
			}
		})
	}
}

func TestStopAsksFirst(t *testing.T) {
	r := runner(t, "")
	r.grace = need.Patience
	p, dir := script(t, r, `trap 'exit 7' TERM; sh -c 'echo $$ >pid; exec sleep 300' & wait`)
	child := noted(t, dir)
	p.Stop()
	if exit, ok := errors.AsType[*exec.ExitError](p.Err()); !ok || exit.ExitCode() != 7 || alive(child) {
		t.Errorf("Err %v, child alive %v", p.Err(), alive(child))
	}
}

func TestLeftoversGoWhenTheProgramExits(t *testing.T) {
	need.Program(t, "setsid", "util-linux")
	var out bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", "setsid "+stubborn+" & echo hello; until [ -e go ]; do sleep 0.01; done")
	cmd.Dir, cmd.Stdout, cmd.Env = t.TempDir(), &out, []string{"PATH=/usr/bin:/bin"}
	p, err := runner(t, "").Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	holder := noted(t, cmd.Dir)
	write(t, filepath.Join(cmd.Dir, "go"), "")
	need.Until(t, "the grandchild that holds the pipe is gone", func() bool { return !alive(holder) })
	<-p.Done()
	if p.Err() != nil || out.String() != "hello\n" {
		t.Errorf("Err %v, output %q", p.Err(), out.String())
	}
}

// TestOwner is the run that TestSweep crashes.
func TestOwner(t *testing.T) {
	home := os.Getenv("OWNER_HOME")
	if home == "" {
		t.Skip("runs only as a child of TestSweep")
	}
	cmd := exec.Command("/bin/sh", "-c", "(setsid "+stubborn+" &); exec sleep 300")
	cmd.Dir = home
	if _, err := runner(t, home).Start(cmd); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(home, "started"), "")
	time.Sleep(need.Patience)
}

func TestSweep(t *testing.T) {
	need.Program(t, "setsid", "util-linux")
	own := func() (home string, left identity, crash func()) {
		home = t.TempDir()
		cmd := exec.Command(os.Args[0], "-test.run=^TestOwner$")
		cmd.Env = []string{"OWNER_HOME=" + home}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		crash = func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }
		t.Cleanup(func() { crash(); runner(t, home).Sweep() })
		need.Until(t, "the owner has started its program", func() bool {
			_, err := os.Stat(filepath.Join(home, "started"))
			return err == nil
		})
		return home, noted(t, home), crash
	}
	home, left, crash := own()
	_, otherLeft, crashOther := own()
	crashOther()

	r := runner(t, home)
	if r.Sweep(); !alive(left) {
		t.Fatal("ended a tree whose owner still runs")
	}
	crash()
	if !alive(left) {
		t.Fatal("the crash left nothing to sweep")
	}
	r.Sweep()
	if notes, _ := os.ReadDir(r.notesDir()); alive(left) || !alive(otherLeft) || len(notes) > 0 {
		t.Errorf("leftover alive %v, another home's alive %v, notes %v", alive(left), alive(otherLeft), notes)
	}
}

func TestSweepSparesAReusedID(t *testing.T) {
	_, dir := script(t, runner(t, ""), "exec "+stubborn)
	stranger := noted(t, dir)
	earlier := identity{stranger.PID, stranger.Start - 1}
	r := runner(t, t.TempDir())
	for name, n := range map[string]note{
		"reused":   {Boot: bootID(), Owner: earlier, Root: earlier},
		"rebooted": {Boot: "another", Owner: earlier, Root: stranger},
	} {
		data, _ := json.Marshal(n)
		write(t, filepath.Join(r.notesDir(), name), string(data))
	}
	write(t, filepath.Join(r.notesDir(), "torn"), `{"Boot`)
	r.Sweep()
	if notes, _ := os.ReadDir(r.notesDir()); !alive(stranger) || len(notes) > 0 {
		t.Errorf("stranger alive %v, notes %v", alive(stranger), notes)
	}
}

func TestStartNamesAMissingFolder(t *testing.T) {
	cmd := exec.Command("/bin/sh")
	cmd.Dir = filepath.Join(t.TempDir(), "gone")
	if _, err := runner(t, "").Start(cmd); err == nil || !strings.Contains(err.Error(), cmd.Dir) {
		t.Errorf("got %v", err)
	}
}
