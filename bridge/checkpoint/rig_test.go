//go:build unix

package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

type rig struct {
	*Store
	t         *testing.T
	home, dir string
}

func newRig(t *testing.T) *rig {
	need.Program(t, "git", "git")
	t.Parallel()
	home, _ := filepath.EvalSymlinks(t.TempDir())
	r := &rig{t: t, home: home, dir: filepath.Join(home, "shop")}
	need.Must(t, os.Mkdir(r.dir, 0o755))
	r.restart()
	return r
}

func (r *rig) command(_ context.Context, program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid"}
	return cmd, nil
}

func (r *rig) restart() { r.Store = New(filepath.Join(r.home, "store"), r.command, Usual) }

func (r *rig) sh(script string) {
	r.t.Helper()
	cmd, _ := r.command(r.t.Context(), "sh", "-ec", script)
	cmd.Dir = r.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r *rig) during(chat string, work func()) *Turn {
	r.t.Helper()
	open, err := r.Begin(r.t.Context(), chat, r.dir)
	need.Must(r.t, err)
	work()
	turn, err := open.End(r.t.Context(), "conversation")
	need.Must(r.t, err)
	return turn
}

func (r *rig) turn(script string) *Turn {
	r.t.Helper()
	return r.during("chat", func() { r.sh(script) })
}

func (r *rig) saved(id string) *Turn {
	turns, err := r.Turns(r.t.Context(), "chat", r.dir)
	need.Must(r.t, err)
	for _, turn := range turns {
		if turn.ID == id {
			return turn
		}
	}
	r.t.Fatalf("the turn %s is not saved", id)
	return nil
}

// flip undoes a turn, or redoes it.
func (r *rig) flip(turn *Turn) Restored {
	r.t.Helper()
	restored, err := r.Restore(r.t.Context(), r.dir, r.saved(turn.ID))
	need.Must(r.t, err)
	return restored
}

// tree reads a folder without the package's help: the files outside .git, or only those inside.
func (r *rig) tree(inGit bool) map[string]string {
	files := map[string]string{}
	need.Must(r.t, filepath.Walk(r.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || strings.Contains(path+"/", "/.git/") != inGit {
			return err
		}
		content, err := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		files[strings.TrimPrefix(path, r.dir+"/")] = fmt.Sprint(info.Mode(), " ", content)
		return err
	}))
	return files
}

func names(changes []Change) (all []string) {
	for _, c := range changes {
		all = append(all, c.Name)
	}
	return all
}
