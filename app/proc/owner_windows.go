package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// membership returns a test of whether a tree's job holds the process.
func membership(pid int) func(*tree) bool {
	isProcessInJob := windows.NewLazySystemDLL("kernel32.dll").NewProc("IsProcessInJob")
	return func(t *tree) bool {
		process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
		if err != nil {
			return false
		}
		defer windows.CloseHandle(process)
		var inside int32
		ok, _, _ := isProcessInJob.Call(uintptr(process), uintptr(t.job), uintptr(unsafe.Pointer(&inside)))
		return ok != 0 && inside != 0
	}
}
