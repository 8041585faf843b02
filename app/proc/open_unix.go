//go:build linux || darwin

package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// openWait is how long we listen for a failure. xdg-open may stay for as long as the browser does.
const openWait = time.Second

func openOnDesktop(target string) error {
	cmd := exec.Command("xdg-open", target)
	var address []string
	if runtime.GOOS == "darwin" {
		cmd = exec.Command("/usr/bin/open", target)
		if filepath.IsAbs(target) && filepath.Ext(target) != "" { // a folder such as x.app would be run, so it is only revealed
			cmd = exec.Command("/usr/bin/open", "-R", target)
		} else if !filepath.IsAbs(target) {
			// An address may hold a token, and every user of a Mac can read a command line.
			cmd = exec.Command("/usr/bin/osascript", "-e", `open location (system attribute "LINCO_ADDRESS")`)
			address = []string{"LINCO_ADDRESS=" + target}
		}
	}
	cmd.Env = append(scrub(os.Environ(), nil), address...)
	return startDetached(cmd)
}

// startDetached starts a program that outlives us, and reports a failure that comes soon.
func startDetached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-time.After(openWait):
		return nil
	}
}
