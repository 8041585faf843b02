package linco

import (
	"os"
	"syscall"
)

// wakeSource returns a routing socket, which speaks when the network comes back after sleep.
func wakeSource() *os.File {
	syscall.ForkLock.RLock() // so that no child inherits it
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_ROUTE, syscall.SOCK_RAW, 0)
	if err != nil {
		return nil
	}
	syscall.CloseOnExec(fd)
	if syscall.SetNonblock(fd, true) != nil {
		syscall.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), "route")
}

func awaitWake(source *os.File) bool {
	_, err := source.Read(make([]byte, 2048))
	return err == nil
}
