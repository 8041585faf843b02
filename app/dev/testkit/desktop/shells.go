package desktop

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Shell is a whole desktop, with a panel and a notification daemon of its own. These take many seconds to start.
type Shell string

// The shells.
const (
	GNOME         Shell = "gnome" // as it comes, with no tray
	GNOMEWithTray Shell = "gnome-with-tray"
	Plasma        Shell = "plasma"
)

const trayExtension = "ubuntu-appindicators@ubuntu.com"

func (r *Rig) startShell(shell Shell) error {
	// The shells want a system bus. A second private one keeps them off this computer's.
	address := "unix:path=" + filepath.Join(r.dir, "system-bus")
	config := fmt.Sprintf(busConfig, address, filepath.Join(r.dir, "none"))
	if err := r.write(map[string]string{"system-bus.conf": config}); err != nil {
		return err
	}
	bus, _, err := r.announce("dbus-daemon", "--nofork", "--print-address", "--config-file", filepath.Join(r.dir, "system-bus.conf"))
	r.shell = append(r.shell, bus)
	if err != nil {
		return err
	}
	r.shellEnv = []string{"DBUS_SYSTEM_BUS_ADDRESS=" + address, "LIBGL_ALWAYS_SOFTWARE=1", "XDG_SESSION_TYPE=x11"}
	if shell == Plasma {
		return r.startPlasma()
	}
	r.dark = true
	return r.startGNOME(shell == GNOMEWithTray)
}

func (r *Rig) startGNOME(withTray bool) error {
	settings := "[org/gnome/desktop/interface]\nenable-animations=false\n[org/gnome/shell]\nwelcome-dialog-last-shown-version='999'\n"
	if withTray {
		if _, err := os.Stat("/usr/share/gnome-shell/extensions/" + trayExtension); err != nil {
			return Missing{"GNOME's tray", "gnome-shell-extension-appindicator"}
		}
		settings += "enabled-extensions=['" + trayExtension + "']\n"
	}
	if err := r.write(map[string]string{".config/glib-2.0/settings/keyfile": settings}); err != nil {
		return err
	}
	r.shellEnv = append(r.shellEnv, "XDG_CURRENT_DESKTOP=GNOME", "GSETTINGS_BACKEND=keyfile")
	if err := r.startPart("gnome-shell", "org.gnome.Shell", "gnome-shell", "--x11", "--sm-disable"); err != nil {
		return err
	}
	if err := r.startPart("gjs", daemonName, "gjs", "/usr/share/gnome-shell/org.gnome.Shell.Notifications"); err != nil {
		return err
	}
	err := until(func() error {
		if log := r.Log(); !bytes.Contains(log, []byte("GNOME Shell started")) {
			return fmt.Errorf("GNOME has not started:\n%s", log)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The shell starts in its overview, which a person leaves first.
	if _, err := r.xdotool("key Escape"); err != nil || !withTray {
		return err
	}
	return r.awaitOwner(panelName, true)
}

func (r *Rig) startPlasma() error {
	if _, err := os.Stat("/usr/share/plasma/shells/org.kde.plasma.desktop"); err != nil {
		return Missing{"Plasma's desktop", "plasma-desktop"}
	}
	activities, _ := filepath.Glob("/usr/lib/*/libexec/kactivitymanagerd")
	if len(activities) == 0 {
		return Missing{"kactivitymanagerd", "kactivitymanagerd"}
	}
	err := r.write(map[string]string{".config/kdeglobals": "[KDE]\nAnimationDurationFactor=0\n"})
	if err != nil {
		return err
	}
	r.shellEnv = append(r.shellEnv, "XDG_CURRENT_DESKTOP=KDE", "KDE_FULL_SESSION=true", "KDE_SESSION_VERSION=5",
		"QT_QUICK_BACKEND=software", "KWIN_COMPOSE=N")
	err = errors.Join(
		r.startPart("kwin-x11", "org.kde.KWin", "kwin_x11"),
		r.startPart("kactivitymanagerd", "org.kde.ActivityManager", activities[0]),
		r.startPart("kded5", "org.kde.kded5", "kded5"))
	if err != nil {
		return err
	}
	if err := r.conn.Object("org.kde.kded5", "/kded").Call("org.kde.kded5.loadModule", 0, "statusnotifierwatcher").Err; err != nil {
		return err
	}
	if err := r.startPart("plasma-workspace", daemonName, "plasmashell", "--no-respawn"); err != nil {
		return err
	}
	// The picture on the desktop would be read as text.
	const plainWallpaper = `const d = desktops()[0]; d.wallpaperPlugin = "org.kde.color";
		d.currentConfigGroup = ["Wallpaper", "org.kde.color", "General"]; d.writeConfig("Color", "200,220,215")`
	return until(func() error {
		return r.conn.Object("org.kde.plasmashell", "/PlasmaShell").Call("org.kde.PlasmaShell.evaluateScript", 0, plainWallpaper).Err
	})
}

// startPart starts one of a shell's programs, from a Debian package, and waits until it has taken a name on the bus.
func (r *Rig) startPart(pkg, name, program string, args ...string) error {
	if _, err := exec.LookPath(program); err != nil {
		return Missing{program, pkg}
	}
	cmd := r.command(program, args...)
	r.shell = append(r.shell, cmd)
	return r.serve(cmd, name)
}
