package edit

import (
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/need"

	"golang.org/x/sys/unix"
)

func TestACommitKeepsAccessListsAndAttributes(t *testing.T) {
	// The owner and user 1234 may read and write, and the group may not.
	const list = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	dir := workspace(t, three("old"))
	path, want := filepath.Join(dir, "a.txt"), map[string]string{"user.note": "kept", accessList: list}
	for name, value := range want {
		if err := unix.Setxattr(path, name, []byte(value), 0); err != nil {
			t.Skipf("this file system has no %s: %v", name, err)
		}
	}
	need.Must(t, unix.Setxattr(dir, "system.posix_acl_default", []byte(list), 0))
	_, err := storeFor(dir).Commit(t.Context(), planThree(dir))
	if need.Must(t, err); wantWhole(t, dir, "") != "new" {
		t.Fatal("nothing was written")
	}
	got := make([]byte, 100)
	for name, value := range want {
		if n, err := unix.Getxattr(path, name, got); err != nil || string(got[:n]) != value {
			t.Errorf("%s is lost: %v", name, err)
		}
	}
	if _, err := unix.Getxattr(filepath.Join(dir, "b.txt"), accessList, got); err == nil {
		t.Error("a file without an access list got its folder's")
	}
}
