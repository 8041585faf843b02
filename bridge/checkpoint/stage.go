package checkpoint

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sync/errgroup"

	"linco-tray/bridge/safefile"
)

func staged(kind string, step int) string { return stagingName + "/" + kind + strconv.Itoa(step) }

// stage writes a restore's new files beside the project's, and marks them ready once all are on the disk.
func (p *project) stage(root *os.Root, steps []Change) error {
	if err := root.Mkdir(stagingName, 0o700); err != nil {
		return err
	}
	// A disk takes many syncs at once in about the time of one.
	var syncs errgroup.Group
	syncs.SetLimit(32)
	for i, c := range steps {
		if err := p.stageOne(root, staged("new", i), c, &syncs); err != nil {
			_ = syncs.Wait()
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		p.afterStep()
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	return cmp.Or(write(root, stagingName+"/ready", nil, 0o600, &syncs), syncs.Wait())
}

func (p *project) stageOne(root *os.Root, name string, c Change, syncs *errgroup.Group) error {
	// What is replaced must be safe in the store too, or a redo could not bring it back.
	if err := p.keepReplaced(root, c); err != nil {
		return err
	}
	content, err := p.content(c.After)
	switch {
	case err != nil || !c.After.Exists():
		return err
	case c.After.Mode.Type() == fs.ModeSymlink:
		return root.Symlink(string(content), name)
	}
	return write(root, name, content, c.After.Mode, syncs)
}

func (p *project) keepReplaced(root *os.Root, c Change) error {
	if _, err := p.content(c.Before); err == nil {
		return nil
	}
	version, content, err := read(root, c.Name, p.limits.FileBytes)
	if err != nil {
		return err
	}
	return safefile.WriteFile(p.objectPath(version), content)
}

// write makes a new file, which is on the disk once syncs has ended.
func write(root *os.Root, name string, content []byte, mode fs.FileMode, syncs *errgroup.Group) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	syncs.Go(func() error { return cmp.Or(file.Chmod(mode), file.Sync(), file.Close()) })
	return err
}
