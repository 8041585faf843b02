package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Version is what a name holds: a file or a link. The zero value is nothing.
type Version struct {
	Hash [sha256.Size]byte // of the content, which for a link is its target
	Mode fs.FileMode
}

// Exists is false for the zero value.
func (v Version) Exists() bool { return v != Version{} }

var (
	errNoFile  = errors.New("it is not an ordinary file of a size that is kept")
	errDamaged = errors.New("its saved content is missing or damaged")
)

// read returns the file or link of this name.
func read(root *os.Root, name string, limit int64) (v Version, content []byte, err error) {
	info, err := root.Lstat(name)
	if err != nil {
		return v, nil, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return Version{sha256.Sum256([]byte(target)), fs.ModeSymlink}, []byte(target), err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return v, nil, errNoFile
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may just have become a pipe
	if err != nil {
		return v, nil, err
	}
	defer file.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if n, err := buffer.ReadFrom(io.LimitReader(file, limit+1)); err != nil || n > limit {
		return v, nil, errors.Join(err, errNoFile)
	}
	return Version{sha256.Sum256(buffer.Bytes()), info.Mode().Perm()}, buffer.Bytes(), nil
}

func (p *project) objectPath(v Version) string {
	name := hex.EncodeToString(v.Hash[:])
	return p.path("objects", name[:1], name)
}

// keep stores a content, unless it is there. It does not wait for the disk: content checks what it reads.
func (p *project) keep(v Version, content []byte) error {
	path := p.objectPath(v)
	if info, err := os.Lstat(path); err == nil && info.Size() == int64(len(content)) {
		return nil
	}
	err := os.WriteFile(path, content, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = os.WriteFile(path, content, 0o600)
		}
	}
	return err
}

// content returns what a version holds, and nothing for the zero one.
func (p *project) content(v Version) ([]byte, error) {
	if !v.Exists() {
		return nil, nil
	}
	content, err := os.ReadFile(p.objectPath(v))
	if err != nil || sha256.Sum256(content) != v.Hash {
		return nil, errDamaged
	}
	return content, nil
}
