package proc

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"testing"

	"golang.org/x/sys/unix"

	"linco-tray/app/dev/testkit/need"
)

func TestRunningProgramsTakeNoThreadEach(t *testing.T) {
	r, threads := runner(t, ""), pprof.Lookup("threadcreate")
	before, many := threads.Count(), 40+2*runtime.GOMAXPROCS(0)
	for range many {
		script(t, r, "exec sleep 300")
	}
	if more := threads.Count() - before; more >= many/2 {
		t.Errorf("%d programs took %d threads", many, more)
	}
}

func TestAProgramOutlivesTheThreadThatAskedForIt(t *testing.T) {
	r, cmd := runner(t, ""), exec.Command("/bin/sh", "-c", "read line; exit 7")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	var p Process
	thread := make(chan int)
	go func() {
		runtime.LockOSThread() // so that it ends with this goroutine
		p, err = r.Start(cmd)
		thread <- unix.Gettid()
	}()
	tid := <-thread
	if err != nil {
		t.Fatal(err)
	}
	need.Until(t, "the thread has ended", func() bool { return tid == os.Getpid() || unix.Tgkill(os.Getpid(), tid, 0) != nil })
	stdin.Close()
	if <-p.Done(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("it ended with %v", p.Err())
	}
}
