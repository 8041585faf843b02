package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// plan sorts the wanted changes into those that can be made, and those whose file has changed since. One that is
// already as it should be is in neither list.
func (p *project) plan(root *os.Root, wanted []Change) (steps []Change, left []string) {
	folders := realFolders{root: p.root, known: map[string]bool{".": true}}
	var candidates []Change
	freed := map[string]bool{}
	for _, c := range wanted {
		switch now, err := p.current(root, folders, c.Name); {
		case err == nil && now == c.After:
		case err == nil && now == c.Before:
			candidates, freed[c.Name] = append(candidates, c), !c.After.Exists()
		default:
			left = append(left, c.Name)
		}
	}
	for _, c := range candidates {
		if c.After.Exists() && blocked(root, c.Name, freed) {
			left = append(left, c.Name)
		} else {
			steps = append(steps, c)
		}
	}
	return steps, left
}

// current returns what a name holds now. A folder counts as nothing, as it does in a checkpoint.
func (p *project) current(root *os.Root, folders realFolders, name string) (Version, error) {
	if !folders.has(path.Dir(name)) {
		return Version{}, nil
	}
	if info, err := root.Lstat(name); isMissing(err) || err == nil && info.IsDir() {
		return Version{}, nil
	}
	now, _, err := read(root, name, p.limits.FileBytes)
	return now, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// blocked reports whether something that stays is in a file's way: a file where it needs a folder, or a folder with
// files where it should be.
func blocked(root *os.Root, name string, freed map[string]bool) bool {
	for i, c := range name {
		if c != '/' {
			continue
		}
		if info, err := root.Lstat(name[:i]); err != nil || !info.IsDir() {
			return err == nil && !freed[name[:i]]
		}
	}
	return !emptied(root, name, freed, true)
}

// emptied reports whether nothing but folders will be left at a name.
func emptied(root *os.Root, name string, freed map[string]bool, top bool) bool {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return top || freed[name]
	}
	inside, err := namesIn(root, name)
	for _, child := range inside {
		if !emptied(root, name+"/"+child, freed, false) {
			return false
		}
	}
	return err == nil
}

// namesIn lists a folder. root.FS would refuse a name that is not UTF-8.
func namesIn(root *os.Root, dir string) ([]string, error) {
	folder, err := root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(-1)
}
