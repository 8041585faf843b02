package linco

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// wakeSource returns a timer that never expires, but that the kernel cancels whenever the wall clock jumps, as on resume.
func wakeSource() *os.File {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	source := os.NewFile(uintptr(fd), "timerfd")
	never := unix.ItimerSpec{Value: unix.Timespec{Sec: math.MaxInt}}
	if unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &never, nil) != nil {
		source.Close()
		return nil
	}
	return source
}

func awaitWake(source *os.File) bool {
	_, err := source.Read(make([]byte, 8))
	return errors.Is(err, unix.ECANCELED)
}
