package proc

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// parentThread runs functions on one thread that never ends, because Linux sends the parent-death signal
// when the thread that started a program ends.
var parentThread = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// start has the kernel ask the program to end if we crash, so that no agent works on unwatched.
func start(cmd *exec.Cmd) error {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	started := make(chan error, 1)
	parentThread() <- func() { started <- cmd.Start() }
	return <-started
}

// awaitExit waits for a child without a thread of its own, which cmd.Wait would take and Go would never give back.
// Where the kernel is too old for that it returns at once, and cmd.Wait does the waiting.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready != 0
		})
	}
}
