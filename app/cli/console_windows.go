package cli

import (
	"os"
	"slices"

	"golang.org/x/sys/windows"
)

// replaced keeps the first standard files, whose finalizers would close handles that are still in use.
var replaced []*os.File

// attachConsole lets a release, which is linked to open no console, print in the terminal that started it.
// Output that is redirected stays so.
func attachConsole() {
	if slices.Contains(os.Args, "--daemon-child") { // it must outlive that terminal
		return
	}
	const parentProcess = 0xFFFFFFFF
	if ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("AttachConsole").Call(parentProcess); ok == 0 {
		return
	}
	for id, file := range map[uint32]**os.File{
		windows.STD_INPUT_HANDLE: &os.Stdin, windows.STD_OUTPUT_HANDLE: &os.Stdout, windows.STD_ERROR_HANDLE: &os.Stderr,
	} {
		if kind, _ := windows.GetFileType(windows.Handle((*file).Fd())); kind == windows.FILE_TYPE_DISK || kind == windows.FILE_TYPE_PIPE {
			continue
		}
		// Go decides whether a file is a console when it wraps the handle, so wrap it again.
		if handle, err := windows.GetStdHandle(id); err == nil && handle != 0 {
			replaced = append(replaced, *file)
			*file = os.NewFile(uintptr(handle), "console")
		}
	}
}

// showUnseen shows an error in a window if it had nowhere to be printed, as after a start from the desktop.
func showUnseen(message string) {
	if _, err := os.Stderr.Stat(); err == nil {
		return
	}
	if text, err := windows.UTF16PtrFromString(message); err == nil {
		_, _ = windows.MessageBox(0, text, windows.StringToUTF16Ptr("Linco Tray"), windows.MB_ICONERROR)
	}
}
