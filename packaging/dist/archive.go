package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// member is a file of a package, with its content or where that is.
type member struct {
	name string
	mode fs.FileMode
	from string
	data []byte
}

// lay puts the members in a new folder.
func (r *release) lay(members ...member) (dir string, err error) {
	if dir, err = os.MkdirTemp(r.work, ""); err != nil {
		return "", err
	}
	for _, m := range members {
		if m.from != "" {
			if m.data, err = os.ReadFile(m.from); err != nil {
				return "", err
			}
		}
		path := filepath.Join(dir, m.name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, m.data, m.mode), os.Chmod(path, m.mode)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// archive writes the members as a .zip, or else as a gzipped tar.
func (r *release) archive(path string, members ...member) error {
	dir, err := r.lay(members...)
	if err != nil {
		return err
	}
	return create(path, func(w io.Writer) error {
		if strings.HasSuffix(path, ".zip") {
			z := zip.NewWriter(w)
			return errors.Join(z.AddFS(os.DirFS(dir)), z.Close())
		}
		zipped := gzip.NewWriter(w)
		t := tar.NewWriter(zipped)
		for _, m := range members {
			if err := addToTar(t, dir, m); err != nil {
				return err
			}
		}
		return errors.Join(t.Close(), zipped.Close())
	})
}

// addToTar leaves out the owner, which Writer.AddFS would take from the computer that builds.
func addToTar(t *tar.Writer, dir string, m member) error {
	data, err := os.ReadFile(filepath.Join(dir, m.name))
	if err != nil {
		return err
	}
	if err := t.WriteHeader(&tar.Header{Name: m.name, Mode: int64(m.mode), Size: int64(len(data)), ModTime: time.Now().Truncate(time.Second)}); err != nil {
		return err
	}
	_, err = t.Write(data)
	return err
}

func create(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
