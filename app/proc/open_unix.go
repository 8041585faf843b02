//go:build linux || darwin

package proc

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// openWait is how long we listen for a failure. xdg-open may stay for as long as the browser does.
const openWait = time.Second

func openOnDesktop(target string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "/usr/bin/open"
	}
	cmd := exec.Command(opener, target)
	cmd.Env = scrub(os.Environ(), nil)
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
