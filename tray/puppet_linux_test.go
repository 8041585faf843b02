package tray

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
	"linco-tray/icons"
)

var buildPuppet = sync.OnceValues(func() (string, error) {
	path := need.Cache("tray", "puppet")
	build := exec.Command("go", "build", "-o", path, "./testdata/puppet")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// puppet is the real tray in a process of its own, on a real desktop.
type puppet struct {
	*desktop.Rig
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser

	mu    sync.Mutex
	lines []string
}

func onDesktop(t *testing.T, options desktop.Options) *puppet {
	rig := desktop.New(t, options)
	p := startPuppet(t, rig.Env())
	p.Rig = rig
	return p
}

func startPuppet(t *testing.T, env []string) *puppet {
	path, err := buildPuppet()
	need.Must(t, err)
	p := &puppet{t: t, cmd: exec.Command(path)}
	p.cmd.Env, p.cmd.Stderr = env, t.Output()
	p.in, err = p.cmd.StdinPipe()
	need.Must(t, err)
	out, w, err := os.Pipe()
	need.Must(t, err)
	p.cmd.Stdout = w
	need.Must(t, p.cmd.Start())
	w.Close()
	go func() {
		defer out.Close()
		for lines := bufio.NewScanner(out); lines.Scan(); {
			p.mu.Lock()
			p.lines = append(p.lines, lines.Text())
			p.mu.Unlock()
		}
	}()
	t.Cleanup(p.end)
	return p
}

// end checks that Run returns, and the program exits cleanly, whatever the test did to the desktop.
func (p *puppet) end() {
	if p.cmd.ProcessState == nil {
		p.in.Close()
		p.hear("returned")
		need.Must(p.t, p.cmd.Wait())
	}
}

func (p *puppet) send(key string, value any) {
	need.Must(p.t, json.NewEncoder(p.in).Encode(map[string]any{key: value}))
}

func (p *puppet) ask(requests ...approval.Request) {
	s := connected()
	s.Requests = requests
	p.send("State", s.Snapshot)
}

func (p *puppet) alert(a status.Alert) { p.send("Alert", a) }

func (p *puppet) said(prefix string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (p *puppet) hear(line string) {
	p.t.Helper()
	need.Until(p.t, "the app gets: "+line, func() bool { return slices.Contains(p.said(""), line) })
}

func (p *puppet) item(path ...string) desktop.Item {
	p.t.Helper()
	it, err := p.WaitItem(path...)
	need.Must(p.t, err)
	return it
}

func (p *puppet) notification(text string) desktop.Notification {
	p.t.Helper()
	n, err := p.WaitNotification(text)
	need.Must(p.t, err)
	return n
}

func (p *puppet) waitOpen(n int) {
	p.t.Helper()
	need.Until(p.t, fmt.Sprint(n, " notifications are open"), func() bool { return len(p.OpenNotifications()) == n })
}

func (p *puppet) waitIcon(want icons.Status) {
	p.t.Helper()
	picture, err := png.Decode(bytes.NewReader(want.PNG()))
	need.Must(p.t, err)
	need.Until(p.t, "the icon is "+string(want), func() bool {
		got, err := p.Icon()
		return err == nil && bytes.Equal(got.Pix, picture.(*image.NRGBA).Pix)
	})
}

func (p *puppet) shoot(name string) { need.Must(p.t, p.Shoot(name)) }
