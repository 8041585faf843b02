package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// events is an inotify queue. The kernel adds to it before a write returns, so reading it to its end
// misses nothing. Watcher libraries read it in the background, and cannot promise that.
type events struct {
	fd     int
	root   string
	dirs   map[int]string
	buffer []byte
}

func newEvents(root string) *events {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &events{fd, root, map[int]string{}, make([]byte, 16<<10)}
}

func (e *events) close() { unix.Close(e.fd) }

const written = unix.IN_MODIFY | unix.IN_CREATE | unix.IN_MOVED_TO

// add watches a folder, and reports whether events can still be relied on.
func (e *events) add(dir string, watch *int) bool {
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) == nil {
		switch uint32(volume.Type) {
		case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC:
			return false // other computers write here without telling this kernel
		}
	}
	id, err := unix.InotifyAddWatch(e.fd, dir, written|unix.IN_CLOSE_WRITE|unix.IN_ATTRIB|unix.IN_DELETE|unix.IN_MOVED_FROM|
		unix.IN_DELETE_SELF|unix.IN_MOVE_SELF|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if err != nil {
		return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
	}
	if *watch != id {
		e.remove(dir, *watch)
	}
	e.dirs[id], *watch = dir, id
	return true
}

func (e *events) remove(dir string, watch int) {
	if e.dirs[watch] == dir { // a folder that was moved keeps its watch under the new name
		delete(e.dirs, watch)
		_, _ = unix.InotifyRmWatch(e.fd, uint32(watch))
	}
}

// drain returns the paths to look at again, each with what happened to it, and whether they are all.
func (e *events) drain() (touched map[string]touch, complete bool) {
	touched, complete = map[string]touch{}, true
	// A program that writes without pause must not hold the reader here. By this count the kernel's queue was read whole.
	for range 4096 {
		n, err := unix.Read(e.fd, e.buffer)
		if err != nil {
			return touched, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := e.buffer[:n]; len(rest) > 0; {
			id, mask := int(int32(binary.NativeEndian.Uint32(rest))), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			name := string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"))
			rest = rest[end:]
			dir, watched := e.dirs[id]
			switch {
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
				complete = false
			case watched && name != "":
				path := filepath.Join(dir, name)
				how := touched[path]
				touched[path] = touch{how.written || mask&written != 0, how.removed || mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0}
			case dir == e.root || e.root == "":
				complete = false // no parent reports on the root itself, nor on a folder of a Watchlist
			}
		}
	}
	return touched, false
}

// lineage returns a file's inode, and when that last changed. Unlike the time of modification, no program can set it.
func lineage(info fs.FileInfo) (inode uint64, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctim.Unix())
}
