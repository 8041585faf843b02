package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"linco-tray/app/control"
	"linco-tray/app/dev/bench/gauge"
	"linco-tray/app/dev/testkit/platform"
)

// run is one scenario on one subject, with a fresh home and server.
type run struct {
	testing.TB // nil: the test kit calls only the methods that are written out below

	subject *subject
	server  *platform.Server
	shared  string // for files that all runs use
	home    string
	project string
	// channels are more accounts for start to set up, as under "channels" in config.json.
	channels map[string]any
	// variables are more for the environment.
	variables []string
	claude    string // the agent's program, if not the stand-in

	process  *exec.Cmd
	cleanups []func()
	late     error // what a cleanup found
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
		err = cmp.Or(err, r.late)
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
func (r *run) Skipf(format string, args ...any)  { r.Fatalf(format, args...) }
func (r *run) Fatal(args ...any)                 { r.Fatalf("%s", fmt.Sprint(args...)) }
func (r *run) Errorf(format string, args ...any) { r.late = fmt.Errorf(format, args...) }
func (r *run) Failed() bool                      { return false }
func (r *run) TempDir() string                   { return r.home }

func (r *run) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (r *run) write(path string, data []byte) {
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.check(os.WriteFile(path, data, 0o600))
}

// settle puts what was written on the disk, or the subject's own first sync would wait for it.
func (r *run) settle() { r.check(exec.Command("sync", "--file-system", r.home).Run()) }

// env is all the environment that a subject gets, so that no setting of this computer can send it elsewhere.
func (r *run) env() []string {
	env := []string{"HOME=" + r.home, "LINCO_HOME=" + filepath.Join(r.home, ".linco"), "PATH=" + r.shared + ":/usr/bin:/bin", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=no-system-bus"}
	if r.server.Certificate != nil { // each still loads its usual authorities too
		env = append(env, "SSL_CERT_FILE="+filepath.Join(r.home, "bundle.pem"), "NODE_EXTRA_CA_CERTS="+filepath.Join(r.home, "server.pem"))
	}
	if r.subject.desktop != nil {
		env = append(env, r.subject.desktop.Env()...)
	}
	return append(env, r.variables...)
}

// secure replaces the server with one that speaks wss://, as every service beyond this computer does.
// Its authority stands where a public one would: in the system's bundle, here at the end of a copy.
func (r *run) secure() {
	r.server = platform.NewSecure(r)
	bundle, err := os.ReadFile("/etc/ssl/certs/ca-certificates.crt")
	r.check(err)
	r.write(filepath.Join(r.home, "bundle.pem"), append(bundle, r.server.Certificate...))
	r.write(filepath.Join(r.home, "server.pem"), r.server.Certificate)
}

// start launches the subject with one account, and returns how long it took to announce itself to the server.
func (r *run) start() time.Duration {
	type object = map[string]any
	account := object{"appId": platform.AppID, "appSecret": platform.AppSecret, "enabled": true, "wsUrl": r.server.URL, "allowInsecureWs": true}
	channels := object{"linco-demo": object{"agents": object{"claude": object{"defaultAccount": "bench", "accounts": object{"bench": account}}}}}
	maps.Copy(channels, r.channels)
	config, err := json.Marshal(object{
		"defaultChannel": "linco-demo", "defaultAgent": "claude", "activeChannels": slices.Sorted(maps.Keys(channels)),
		"channels": channels,
		"agents":   object{"claude": object{"bin": cmp.Or(r.claude, filepath.Join(r.shared, "claude"))}},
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

// cli runs one of our commands, and returns what it printed and how long it took.
func (r *run) cli(args ...string) (string, float64) {
	cmd := exec.Command(r.subject.command[0], args...)
	cmd.Env = r.env()
	began := time.Now()
	out, err := cmd.Output()
	r.check(err)
	return string(out), ms(time.Since(began))
}

func (r *run) status() control.Status {
	status, err := control.Client{Home: filepath.Join(r.home, ".linco")}.Status(context.Background())
	r.check(err)
	return status
}

// rest waits out what the subject does once its work has ended.
func (r *run) rest() { time.Sleep(5 * time.Second) }

// timed returns the milliseconds that do takes.
func timed(do func()) float64 {
	began := time.Now()
	do()
	return ms(time.Since(began))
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

func (r *run) gauge() gauge.Process { return gauge.Process(r.process.Process.Pid) }

func (r *run) must(value float64, err error) float64 {
	r.check(err)
	return value
}

func (r *run) memory() float64     { return r.must(r.gauge().MiB(gauge.Resident)) }
func (r *run) peakMemory() float64 { return r.must(r.gauge().MiB(gauge.Peak)) }
func (r *run) cpu() float64        { return r.must(r.gauge().CPU()) }
func (r *run) wakeUps() float64    { return r.must(r.gauge().WakeUps()) }

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
