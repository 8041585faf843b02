package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"linco-tray/app/testkit/platform"
)

// run is one scenario on one subject, with a fresh home and server.
type run struct {
	subject *subject
	server  *platform.Server
	shared  string // for files that all runs use
	home    string
	project string

	process  *exec.Cmd
	cleanups []func()
}

type failure struct{ error }

func runOnce(s scenario, subject *subject, shared string) (values []float64, err error) {
	r := &run{subject: subject, shared: shared}
	defer func() {
		p := recover()
		if f, ok := p.(failure); ok {
			output, _ := os.ReadFile(filepath.Join(r.home, "output"))
			p, err = nil, fmt.Errorf("%w\n%s", f.error, output[max(0, len(output)-2000):])
		}
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		if p != nil {
			panic(p)
		}
	}()
	r.home, err = os.MkdirTemp(shared, "home")
	r.check(err)
	r.Cleanup(func() { os.RemoveAll(r.home) })
	r.project = filepath.Join(r.home, "work", "shop")
	r.check(os.MkdirAll(r.project, 0o700))
	r.server = platform.New(r)
	r.server.LimitFrames(0) // linco-connect's frame for a 45 MiB file is larger than the platform takes
	return s.run(r), nil
}

func (r *run) Helper()                           {}
func (r *run) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }
func (r *run) Fatalf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func (r *run) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (r *run) write(path string, data []byte) {
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.check(os.WriteFile(path, data, 0o600))
}

// env is all the environment that a subject gets, so that no setting of this computer can send it elsewhere.
func (r *run) env() []string {
	env := []string{"HOME=" + r.home, "LINCO_HOME=" + filepath.Join(r.home, ".linco"), "PATH=" + r.shared + ":/usr/bin:/bin", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=no-system-bus"}
	if r.subject.desktop != nil {
		env = append(env, r.subject.desktop.Env()...)
	}
	return env
}

// start launches the subject with one account, and returns how long it took to announce itself to the server.
func (r *run) start() time.Duration {
	type object = map[string]any
	account := object{"appId": platform.AppID, "appSecret": platform.AppSecret, "enabled": true, "wsUrl": r.server.URL, "allowInsecureWs": true}
	config, err := json.Marshal(object{
		"defaultChannel": "linco-demo", "defaultAgent": "claude", "activeChannels": []string{"linco-demo"},
		"channels": object{"linco-demo": object{"agents": object{"claude": object{"defaultAccount": "bench", "accounts": object{"bench": account}}}}},
		"agents":   object{"claude": object{"bin": filepath.Join(r.shared, "claude")}},
		"localWeb": object{"token": strings.Repeat("0123456789abcdef", 4)},
	})
	r.check(err)
	r.write(filepath.Join(r.home, ".linco", "config.json"), config)
	r.write(filepath.Join(r.home, ".linco", "device.json"), []byte(`{"id":"linco-bench","name":"bench"}`))
	output, err := os.Create(filepath.Join(r.home, "output"))
	r.check(err)
	defer output.Close()

	r.process = exec.Command(r.subject.command[0], slices.Concat(r.subject.command[1:], []string{"start"}, r.subject.flags)...)
	r.process.Env, r.process.Stdout, r.process.Stderr = r.env(), output, output
	began := time.Now()
	r.check(r.process.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		r.server.Abort(fmt.Sprintf("the program has exited (%v)", r.process.Wait()))
	}()
	r.Cleanup(func() {
		defer time.AfterFunc(10*time.Second, func() { _ = r.process.Process.Kill() }).Stop()
		_ = r.process.Process.Signal(syscall.SIGTERM)
		<-exited
	})
	took := r.server.WaitFrame("the presence", func(f platform.Frame) bool { return f.Type() == "presence_event" }).At.Sub(began)
	if r.subject.desktop != nil {
		r.check(r.subject.desktop.WaitIcon())
	}
	return took
}

// expect waits for a turn's end, and checks the text of its closing chunk.
func (r *run) expect(turn *platform.Turn, answer string) {
	turn.End()
	chunks := turn.Frames("stream_chunk")
	if len(chunks) == 0 || strings.TrimSpace(chunks[len(chunks)-1].Str("fullText")) != answer {
		r.Fatalf("the answer is not what the agent said: %.300q", turn.Wait().Text)
	}
}

// The figures below are those of the subject's own process: its agents are not counted.

func (r *run) proc(name string) string {
	return filepath.Join("/proc", strconv.Itoa(r.process.Process.Pid), name)
}

func (r *run) statusField(path, name string) float64 {
	status, err := os.ReadFile(path)
	r.check(err)
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	var value float64
	if _, err := fmt.Sscan(rest, &value); err != nil {
		r.Fatalf("%s has no %s", path, name)
	}
	return value
}

// memory and peakMemory are resident MiB.
func (r *run) memory() float64     { return r.statusField(r.proc("status"), "VmRSS") / 1024 }
func (r *run) peakMemory() float64 { return r.statusField(r.proc("status"), "VmHWM") / 1024 }

// cpu is the milliseconds used so far, to the nearest ten.
func (r *run) cpu() float64 {
	stat, err := os.ReadFile(r.proc("stat"))
	r.check(err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system float64
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	r.check(err)
	return (user + system) * 10
}

// wakeUps counts how often any thread has gone back to sleep.
func (r *run) wakeUps() (total float64) {
	threads, err := filepath.Glob(r.proc("task/*/status"))
	r.check(err)
	for _, status := range threads {
		total += r.statusField(status, "voluntary_ctxt_switches")
	}
	return total
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
