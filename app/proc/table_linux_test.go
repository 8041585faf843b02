package proc

import (
	"os"
	"slices"
	"strconv"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestTheTableLacksNoProgram(t *testing.T) {
	table, err := processes()
	need.Must(t, err)
	for _, pid := range []int{1, os.Getppid(), os.Getpid()} {
		if _, visible := lookUp(pid); visible && !slices.ContainsFunc(table, func(p entry) bool { return p.PID == pid }) {
			t.Errorf("process %d is missing", pid)
		}
	}
	for id := range kernelThreads() {
		pid, _ := strconv.Atoi(id)
		if p, ok := lookUp(pid); ok && p.parent != 2 {
			t.Errorf("process %d is skipped, but the kernel did not start it", pid)
		}
	}
}
