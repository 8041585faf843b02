package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

const bundle = "Linco Tray.app"

// macOS makes the app beside the program. It uses Apple's own tools, so it runs only on a Mac.
func (r *release) macOS(t target, program string) error {
	dir := filepath.Dir(program)
	if err := run(exec.Command("packaging/macos/bundle.sh", program, r.version, dir)); err != nil {
		return err
	}
	return run(exec.Command("ditto", "-c", "-k", "--keepParent", filepath.Join(dir, bundle), r.download(t, ".zip")))
}

// bundleMembers lists the files of the app in dir, for an npm package.
func bundleMembers(dir string) (members []member, err error) {
	err = fs.WalkDir(os.DirFS(dir), bundle, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			members = append(members, member{name: "package/" + path, mode: info.Mode().Perm(), from: filepath.Join(dir, path)})
		}
		return err
	})
	return members, err
}
