package control

import (
	"testing"
	"time"
)

func TestAStartOutwaitsTheLockOfACrashedRun(t *testing.T) {
	home := t.TempDir()
	left, err := acquire(home)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(lingering/20, func() { left.Close() })
	lock, err := acquire(home)
	if err != nil {
		t.Fatal(err)
	}
	lock.Close()
}
