//go:build unix

package python

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/disk"
)

// These layouts are found from files alone. The tests of package lsp run the tools that must be asked.
func TestWhereEnvironmentsAreFound(t *testing.T) {
	for want, files := range map[string]string{
		"repo/.venv":                "repo/app/pyproject.toml",
		"repo/app/venv":             "repo/.venv/pyvenv.cfg",
		"repo/app/py312":            "",
		"repo/.direnv/python-3.12":  "",
		"repo/.pixi/envs/default":   "repo/pixi.toml",
		"repo/elsewhere/uv":         "repo/uv.lock",
		"store/pdm":                 "repo/app/.pdm-python=@/store/pdm/bin/python repo/app/.venv/pyvenv.cfg",
		"home/.pyenv/versions/shop": "repo/.python-version=shop\r\n",
		"home/.virtualenvs/app":     "",
		"home/.virtualenvs/other":   "home/.virtualenvs/other/.project=@/repo",
		"conda/envs/shop":           "repo/environment.yml=\uFEFF{\"name\":\"shop\"} home/.conda/environments.txt=@/conda\n@/conda/envs/shop\n",
		"":                          ".venv/pyvenv.cfg repo/app/env/settings.py home/.virtualenvs/app/pyvenv.cfg home/.virtualenvs/app/.project=/other",
	} {
		base := disk.Real(t.TempDir())
		for file := range strings.SplitSeq(strings.TrimSpace(files+" "+want+"/pyvenv.cfg"), " ") {
			name, content, _ := strings.Cut(file, "=")
			need.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(base, name)), 0o700))
			need.Must(t, os.WriteFile(filepath.Join(base, name), []byte(strings.ReplaceAll(content, "@", base)), 0o600))
		}
		f := Finder{
			Run: func(context.Context, string, ...string) (string, error) { return "", exec.ErrNotFound },
			Getenv: func(name string) string {
				return map[string]string{"HOME": base + "/home", "UV_PROJECT_ENVIRONMENT": "elsewhere/uv"}[name]
			},
		}
		need.Equal(t, strings.TrimPrefix(f.Locate(t.Context(), base+"/repo", base+"/repo/app"), base+"/"), want)
	}
}
