package proc

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Memory returns the most bytes that the program and its descendants have held at once, or 0 if that is not known.
func (p *process) Memory() int64 {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	var pin runtime.Pinner // the call takes the address as a plain number
	pin.Pin(&limits)
	defer pin.Unpin()
	_ = windows.QueryInformationJobObject(p.tree.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	return int64(limits.PeakJobMemoryUsed)
}
