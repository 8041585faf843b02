package proc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// OpenTerminal runs a command in a new console, which the user's default terminal shows. It is the user's, and outlives us.
func (r *Runner) OpenTerminal(ctx context.Context, dir string, argv []string) error {
	cmd, err := r.Command(ctx, argv[0], argv[1:]...)
	if err != nil {
		return err
	}
	if isBatch(cmd.Path) { // cmd.exe would read the arguments as commands
		return fmt.Errorf("%s is a batch file. Send /pc in the chat, and paste its command into a terminal.", cmd.Path)
	}
	// Not cmd.Start, which would connect the program to NUL in place of its console.
	line, lineErr := windows.UTF16PtrFromString(windows.ComposeCommandLine(cmd.Args))
	folder, folderErr := windows.UTF16PtrFromString(dir)
	if err := errors.Join(lineErr, folderErr); err != nil {
		return err
	}
	env := utf16.Encode([]rune(strings.Join(cmd.Env, "\x00") + "\x00\x00"))
	startup := windows.StartupInfo{Cb: uint32(unsafe.Sizeof(windows.StartupInfo{}))}
	var started windows.ProcessInformation
	err = windows.CreateProcess(nil, line, nil, nil, false, windows.CREATE_NEW_CONSOLE|windows.CREATE_UNICODE_ENVIRONMENT, &env[0], folder, &startup, &started)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	return errors.Join(windows.CloseHandle(started.Thread), windows.CloseHandle(started.Process))
}
