package gauge

import "golang.org/x/sys/unix"

// CPU is the milliseconds used so far.
func (p Process) CPU() (float64, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^p<<3|2), &used) // the id that clock_getcpuclockid(3) makes
	return float64(used.Nano()) / 1e6, err
}
