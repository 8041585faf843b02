//go:build linux || darwin

package proc

import (
	"os"
	"os/exec"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestMemoryCountsAProgramsChildren(t *testing.T) {
	r := New(Options{Env: os.Environ()})
	defer r.Close()
	// dd holds its one block while the pipe is full.
	started, err := r.Start(exec.Command("sh", "-c", "dd if=/dev/zero bs=67108864 count=1 | sleep 3600"))
	need.Must(t, err)
	p := started.(*process)
	need.Until(t, "the block is counted", func() bool { return p.Memory() > 64<<20 })
	if bytes := p.Memory(); bytes > 128<<20 {
		t.Errorf("%d bytes, which is more than its own", bytes)
	}
}
