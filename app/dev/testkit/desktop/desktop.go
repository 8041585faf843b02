// Package desktop runs a real Linux desktop with no screen: Xvfb, a private session bus, and either xfce4-panel with a
// notification daemon, or GNOME or Plasma. Methods that wait give up after need.Patience, with an error that says what they saw.
package desktop

import (
	"bufio"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"linco-tray/app/dev/testkit/need"
)

// Daemon is a notification daemon.
type Daemon int

// The daemons. Only Xfce draws buttons.
const (
	Xfce Daemon = iota
	Dunst
	None
)

// Options says what runs at first. The zero value is a whole desktop.
type Options struct {
	Daemon  Daemon
	NoPanel bool
	Shell   Shell // in place of xfce's panel and the daemon
}

// Missing is the error for a program that is not installed.
type Missing struct{ Program, Package string }

func (m Missing) Error() string { return m.Program + " (package " + m.Package + ")" }

const (
	panelName  = "org.kde.StatusNotifierWatcher"
	daemonName = "org.freedesktop.Notifications"
)

// Rig is one desktop, for one app at a time.
type Rig struct {
	dir, display          string
	x, bus, panel, daemon *exec.Cmd
	shell                 []*exec.Cmd
	dark                  bool // the shell writes light on dark
	shellEnv              []string
	conn                  *dbus.Conn
	seen                  *monitor
}

// New starts a desktop that ends with the test. It skips the test when a package is missing.
func New(t testing.TB, options Options) *Rig {
	t.Helper()
	r, err := Start(options)
	if missing, ok := errors.AsType[Missing](err); ok {
		need.Missing(t, missing.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// Start starts a desktop, which the caller must Close.
func Start(options Options) (*Rig, error) {
	if runtime.GOOS != "linux" {
		return nil, Missing{"a Linux desktop", "xvfb"}
	}
	for _, program := range []string{"Xvfb", "dbus-daemon", "xfce4-panel", "xdotool", "import"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, Missing{program, "xvfb, with dbus, xfce4-panel, xfce4-notifyd, xdotool and imagemagick"}
		}
	}
	dir, err := os.MkdirTemp("", "desktop")
	if err != nil {
		return nil, err
	}
	r := &Rig{dir: dir}
	if err := r.start(options); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rig) start(options Options) (err error) {
	if err = r.configure(); err != nil {
		return err
	}
	if r.x, r.display, err = r.announce("Xvfb", "-displayfd", "1", "-screen", "0", fmt.Sprintf("%dx%dx24", width, height), "-nolisten", "tcp", "-noreset"); err != nil {
		return err
	}
	if r.bus, _, err = r.announce("dbus-daemon", "--nofork", "--print-address", "--config-file", filepath.Join(r.dir, "bus.conf")); err != nil {
		return err
	}
	if r.conn, err = dbus.Connect(r.BusAddress()); err != nil {
		return err
	}
	if r.seen, err = watch(r.BusAddress()); err != nil {
		return err
	}
	if options.Shell != "" {
		return r.startShell(options.Shell)
	}
	if !options.NoPanel {
		if err = r.StartPanel(); err != nil {
			return err
		}
	}
	return r.SetDaemon(options.Daemon)
}

func (r *Rig) configure() error {
	// Only xfconf may start on demand, so that no daemon really means none.
	xfconf, err := os.ReadFile("/usr/share/dbus-1/services/org.xfce.Xfconf.service")
	if err != nil {
		return Missing{"xfconfd", "xfconf"}
	}
	return r.write(map[string]string{
		"services/org.xfce.Xfconf.service": string(xfconf),
		"bus.conf":                         fmt.Sprintf(busConfig, html.EscapeString(r.BusAddress()), html.EscapeString(r.dir)),
		".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml": panelConfig,
		".config/gtk-3.0/gtk.css":                                  buttonStyle(),
		".config/gtk-3.0/settings.ini":                             "[Settings]\ngtk-enable-animations=false\n",
	})
}

// write creates files under the desktop's home.
func (r *Rig) write(files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(r.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

const busConfig = `<busconfig><type>session</type><listen>%s</listen><servicedir>%s/services</servicedir>
<policy context="default"><allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>`

const panelConfig = `<channel name="xfce4-panel" version="1.0"><property name="configver" type="int" value="2"/>
<property name="panels" type="array"><value type="int" value="1"/><property name="panel-1" type="empty">
<property name="position" type="string" value="p=6;x=0;y=0"/><property name="length" type="uint" value="100"/>
<property name="size" type="uint" value="32"/><property name="position-locked" type="bool" value="true"/>
<property name="plugin-ids" type="array"><value type="int" value="1"/></property></property></property>
<property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray"/></property></channel>`

// BusAddress is the address of the private session bus.
func (r *Rig) BusAddress() string {
	return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(r.dir, "bus"))
}

// Env is what to add to a program's environment to put it on this desktop.
func (r *Rig) Env() []string {
	return []string{"DISPLAY=:" + r.display, "DBUS_SESSION_BUS_ADDRESS=" + r.BusAddress()}
}

// StartPanel starts the panel, and waits until it accepts icons.
func (r *Rig) StartPanel() error {
	r.seen.forgetPanel()
	r.panel = r.command("xfce4-panel", "--disable-wm-check", "--sm-client-disable")
	return r.serve(r.panel, panelName)
}

// StopPanel ends the panel as a crash would.
func (r *Rig) StopPanel() error {
	stop(r.panel)
	return r.awaitOwner(panelName, false)
}

// RestartPanel is StopPanel and then StartPanel.
func (r *Rig) RestartPanel() error {
	if err := r.StopPanel(); err != nil {
		return err
	}
	return r.StartPanel()
}

// SetDaemon ends the notification daemon as a crash would, and starts the given one.
func (r *Rig) SetDaemon(daemon Daemon) error {
	stop(r.daemon)
	if err := r.awaitOwner(daemonName, false); err != nil {
		return err
	}
	r.seen.closeAll()
	switch daemon {
	case None:
		return nil
	case Dunst:
		if _, err := exec.LookPath("dunst"); err != nil {
			return Missing{"dunst", "dunst"}
		}
		r.daemon = r.command("dunst")
	default:
		multiarch, _ := filepath.Glob("/usr/lib/*/xfce4/notifyd/xfce4-notifyd")
		plain, _ := filepath.Glob("/usr/lib*/xfce4/notifyd/xfce4-notifyd")
		found := append(multiarch, plain...)
		if len(found) == 0 {
			return Missing{"xfce4-notifyd", "xfce4-notifyd"}
		}
		r.daemon = r.command(found[0])
	}
	return r.serve(r.daemon, daemonName)
}

// StopBus ends the session bus as a crash would. Only Close is of use afterwards.
func (r *Rig) StopBus() { stop(r.bus) }

// Close ends everything that the rig started.
func (r *Rig) Close() {
	for _, cmd := range append(r.shell, r.daemon, r.panel, r.bus) {
		stop(cmd)
	}
	// Asked politely, Xvfb removes its socket. Connections to the bus have closed with it.
	if r.x != nil && r.x.Process != nil && r.x.Process.Signal(os.Interrupt) == nil {
		_ = r.x.Wait()
	}
	os.RemoveAll(r.dir)
}

func (r *Rig) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(r.Env(), "PATH="+os.Getenv("PATH"), "HOME="+r.dir, "XDG_RUNTIME_DIR="+r.dir,
		"LANG=C.UTF-8", "NO_AT_BRIDGE=1", "GDK_BACKEND=x11", "GSETTINGS_BACKEND=memory", "GIO_USE_VFS=local")
	cmd.Env = append(cmd.Env, r.shellEnv...)
	isolate(cmd)
	return cmd
}

// announce starts a server that prints one line when it is ready.
func (r *Rig) announce(program string, args ...string) (*exec.Cmd, string, error) {
	cmd := r.command(program, args...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = r.launch(cmd)
	}
	if err != nil {
		return nil, "", err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		err = fmt.Errorf("%s did not start: %s", program, r.Log())
	}
	return cmd, strings.TrimSpace(line), err
}

func (r *Rig) launch(cmd *exec.Cmd) error {
	log, err := os.OpenFile(filepath.Join(r.dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	return cmd.Start()
}

// Log is what the desktop's programs have complained of.
func (r *Rig) Log() []byte {
	log, _ := os.ReadFile(filepath.Join(r.dir, "log"))
	return log
}

func (r *Rig) serve(cmd *exec.Cmd, name string) error {
	if err := r.launch(cmd); err != nil {
		return err
	}
	return r.awaitOwner(name, true)
}

func (r *Rig) awaitOwner(name string, want bool) error {
	return until(func() error {
		var owned bool
		err := r.conn.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, name).Store(&owned)
		if err == nil && owned != want {
			err = fmt.Errorf("%s has an owner: %v\n%s", name, owned, r.Log())
		}
		return err
	})
}

func stop(cmd *exec.Cmd) {
	if cmd != nil && cmd.Process != nil && cmd.ProcessState == nil {
		killGroup(cmd.Process)
		_ = cmd.Wait()
	}
}

// until repeats try until it succeeds, and returns its last error if it never does.
func until(try func() error) error { return within(need.Patience, try) }

func within(patience time.Duration, try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
