package proc

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

func openOnDesktop(target string) error {
	if filepath.IsAbs(target) { // without the backslash, a program of the same name beside the folder could be run
		target += `\`
	}
	file, err := windows.UTF16PtrFromString(target)
	if err != nil {
		return err
	}
	return windows.ShellExecute(0, windows.StringToUTF16Ptr("open"), file, nil, nil, windows.SW_SHOWNORMAL)
}
