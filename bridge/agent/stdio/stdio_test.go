//go:build unix

package stdio

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
)

func shell(t *testing.T) Program {
	runner := proc.New(proc.Options{Env: []string{"PATH=/usr/bin:/bin"}})
	t.Cleanup(runner.Close)
	return Program{Runner: runner, Label: "Shell", Bin: "sh", Install: "get shell", Oldest: "1.10.0"}
}

func start(t *testing.T, p Program, script string, line func([]byte)) *Conn {
	t.Helper()
	cmd, err := p.Command(t.Context(), "-c", script)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := p.Start(cmd, Handler{Line: line})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestLinesOfAnyLengthInAnyPieces(t *testing.T) {
	const limit = 3 * readBuffer
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var lines, want, got []string
		for range 6 {
			line := "世" + strings.Repeat("x", max(0, random.IntN(5)*readBuffer+random.IntN(7)-7))
			lines = append(lines, line)
			if len(line+"\r\n") > limit {
				line = "skipped 世"
			}
			want = append(want, line)
		}
		readLines(iotest.HalfReader(strings.NewReader(strings.Join(lines, "\r\n\n")+"\r\nend")), Handler{
			Line:    func(line []byte) { got = append(got, string(line)) },
			Skipped: func(start []byte) { got = append(got, "skipped "+string(start[:3])) },
		}, limit)
		if !slices.Equal(got, append(want, "end")) {
			t.Fatalf("%d lines came back wrong", len(got))
		}
	}
}

// rootOnly is a runner that leaves descendants alone, as when one has escaped.
type rootOnly struct{ agent.Runner }

type rootProcess struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

func (rootOnly) Start(cmd *exec.Cmd) (agent.Process, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &rootProcess{cmd: cmd, done: make(chan struct{})}
	go func() { p.err = cmd.Wait(); close(p.done) }()
	return p, nil
}

func (p *rootProcess) Done() <-chan struct{} { return p.done }
func (p *rootProcess) Err() error            { return p.err }
func (p *rootProcess) Stop()                 { _ = p.cmd.Process.Kill(); <-p.done }

func TestDoneDespiteAGrandchildOnThePipes(t *testing.T) {
	p := shell(t)
	p.Runner = rootOnly{p.Runner}
	var last string
	// The grandchild lives until its input is closed, which happens only after Done.
	conn := start(t, p, `exec 3<&0; cat <&3 & echo bye; seq 10000 >&2; exit 4`, func(line []byte) { last = string(line) })
	<-conn.Done()
	need.Fails(t, conn.Err(), "Shell ended unexpectedly (exit status 4): 9996\n9997\n9998\n9999\n10000")
	if last != "bye" {
		t.Errorf("last line = %q", last)
	}
}

func TestClosedOutputEndsTheProgram(t *testing.T) {
	conn := start(t, shell(t), `exec sleep 600 >&-`, nil)
	<-conn.Done()
	need.Fails(t, conn.Send(t.Context(), 1), "ended unexpectedly")
}

func TestWritesAreWholeLines(t *testing.T) {
	lines := make(chan string, 8)
	conn := start(t, shell(t), `exec cat`, func(line []byte) { lines <- string(line) })
	var writers sync.WaitGroup
	for _, letter := range "abcdefgh" {
		writers.Go(func() {
			if err := conn.Send(t.Context(), strings.Repeat(string(letter), 200_000)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	for range cap(lines) {
		if line := <-lines; strings.Count(line, line[1:2]) != 200_000 {
			t.Fatal("two lines were mixed")
		}
	}
}

func TestADeafProgramBlocksNobody(t *testing.T) {
	conn := start(t, shell(t), `exec sleep 600`, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := conn.Send(ctx, strings.Repeat("x", 1<<20)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Send = %v", err)
	}
	go conn.Close()
	need.Fails(t, conn.Send(t.Context(), strings.Repeat("x", 1<<20)), "Shell was stopped.")
}

func TestPlainErrors(t *testing.T) {
	p := shell(t)
	p.Bin = filepath.Join(t.TempDir(), "program")
	_, err := p.Version(t.Context())
	need.Fails(t, err, "Install it with `get shell`")
	if !errors.Is(err, exec.ErrNotFound) {
		t.Error("the error does not wrap exec.ErrNotFound")
	}
	for script, want := range map[string]string{
		"echo tool v1.9.0-beta": "Shell 1.9.0 is too old: 1.10.0 or later", "echo hello": "printed no version", "echo broken >&2; exit 1": "broken", "echo 1.10.0": "",
	} {
		if err := os.WriteFile(p.Bin, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		if version, err := p.Version(t.Context()); want != "" {
			need.Fails(t, err, want)
		} else if version != "1.10.0" || err != nil {
			t.Errorf("Version = %q, %v", version, err)
		}
	}
	p.Dir = filepath.Join(t.TempDir(), "gone")
	_, err = p.Version(t.Context())
	need.Fails(t, err, "that folder is gone")
}
