// Command console is linco-tray.com, which a Windows terminal finds before linco-tray.exe.
//
// The .exe is linked to open no console, and a shell neither waits for such a program nor learns its exit code.
// This one runs it and waits. It holds nothing of a version, so an update leaves it alone.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

func main() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the program gets Ctrl+C itself
	self, err := os.Executable()
	if err == nil {
		cmd := exec.Command(filepath.Join(filepath.Dir(self), "linco-tray.exe"), os.Args[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		err = cmd.Run()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "Cannot run linco-tray.exe, which must be in this program's folder: %v\n", err)
		os.Exit(1)
	}
}
