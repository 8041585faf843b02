//go:build unix

package lsp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// sitePackages returns where an interpreter's packages are installed. The command ends with that interpreter.
func (w *world) sitePackages(dir string, python ...string) string {
	output, ok := w.run(dir, append(python, "-c", "import sysconfig; print('\\n' + sysconfig.get_path('purelib'))")...)
	if !ok {
		w.Fatal(output)
	}
	output = strings.TrimSpace(output)
	rel, err := filepath.Rel(w.dir, output[strings.LastIndexByte(output, '\n')+1:])
	need.Must(w.T, err)
	return rel
}

func TestAPythonWorkspaceWithEditableMembers(t *testing.T) {
	w := newWorld(t, files{
		".git/HEAD": "", "pyproject.toml": "[tool.uv.workspace]\nmembers = ['*']\n", "uv.lock": "",
		"app/pyproject.toml": "[tool.pyright]\n", "app/main.py": "import money, flat, shop\nn: int = money.price + flat.size + shop.count\n",
		"money/pyproject.toml": "", "money/src/money/__init__.py": "price = 1\n", "flat/flat/__init__.py": "size = 1\n",
	}, setup{})
	w.install("pyright")
	w.wantBroken("app/main.py", "could not be resolved", "with no environment")
	w.mustRun(".", need.Program(t, "python3", "python3"), "-m", "venv", "--without-pip", ".venv")
	python := w.path(".venv/bin/python")
	site := w.sitePackages(".", python)
	w.writeAll(files{
		site + "/money.pth": w.path("money/src") + "\n", site + "/shop/__init__.py": "from .deep.n import count\n", site + "/shop/deep/n.py": "count = 1\n",
		site + "/__editable___flat_1_finder.py": "import sys\nMAPPING: dict[str, str] = {'flat': '" + w.path("flat/flat") + "'}\n",
	})
	w.wantClean("app/main.py", "with its environment")
	for _, name := range []string{"money/src/money/__init__.py", "flat/flat/__init__.py", site + "/shop/deep/n.py"} {
		sound := w.read(name)
		w.write(name, strings.Replace(sound, "1", "''", 1))
		w.wantBroken("app/main.py", "Operator", "after an edit to "+filepath.Base(filepath.Dir(name)))
		w.write(name, sound)
		w.wantClean("app/main.py", "with that mended")
	}
}

// Each tool makes its environment where it likes, and then says itself whether an import works.
func TestPythonEnvironmentsOfRealTools(t *testing.T) {
	need.Slow(t)
	tools := condaPrograms(t, "python-tools", "uv", "poetry", "hatch", "pdm")
	pipenv := condaPrograms(t, "pipenv-2020", "pipenv=2020", "python=3.9", "setuptools<70") // conda-forge has none that runs on a newer Python
	const project = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\n"
	for _, c := range []struct {
		name         string
		files        files
		create, with string
	}{
		{"uv", files{"pyproject.toml": "[tool.uv.workspace]\nmembers = ['app']\n", "app/pyproject.toml": project}, "uv sync --offline", "uv run --no-sync python"},
		{"poetry", files{"app/pyproject.toml": project + "[tool.poetry]\npackage-mode = false\n"}, "poetry env use python3", "poetry run python"},
		{"pipenv", files{"app/Pipfile": "[packages]\n"}, "pipenv run python -V", "pipenv run python"},
		{"hatch", files{"app/pyproject.toml": project + "[tool.hatch.envs.default]\nskip-install = true\n"}, "hatch env create", "hatch run python"},
		{"pdm", files{"app/pyproject.toml": project, "app/pdm.toml": "[venv]\nin_project = false\n"}, "pdm venv create --name one;pdm use --venv one", "pdm run python"},
		{"conda", files{"app/environment.yml": "name: shop\n"}, "micromamba create -y -q -n shop -c conda-forge python", "micromamba run -n shop python"},
		{"venv", files{"pyproject.toml": "", "app/requirements.txt": ""}, "python3 -m venv --without-pip venv", "APP/venv/bin/python"},
	} {
		t.Run(c.name, func(t *testing.T) {
			home, tools := t.TempDir(), tools
			if c.name == "pipenv" {
				tools = pipenv
			}
			w := newWorld(t, c.files, setup{env: []string{
				"HOME=" + home, "PATH=" + tools + "/bin:" + os.Getenv("PATH"), "LANG=C.UTF-8",
				"MAMBA_ROOT_PREFIX=" + filepath.Join(home, "mamba"), "CONDA_PKGS_DIRS=" + need.Cache("conda-packages"),
				"PDM_CHECK_UPDATE=false", "VIRTUALENV_NO_PERIODIC_UPDATE=1",
			}})
			w.writeAll(files{".git/HEAD": "", "app/main.py": "import shop\nprint(shop.name)\n"})
			w.install("pyright")
			w.wantBroken("app/main.py", "could not be resolved", "with no environment")
			for command := range strings.SplitSeq(c.create, ";") {
				w.mustRun("app", strings.Fields(command)...)
			}
			python := strings.Fields(c.with)
			python[0] = strings.Replace(python[0], "APP", w.path("app"), 1)
			module := w.sitePackages("app", python...) + "/shop.py"
			w.wantBroken("app/main.py", "could not be resolved", "before the package is installed")
			w.write(module, "name = 1\n")
			w.wantClean("app/main.py", "with the package")
			w.mustRun("app", append(python, "main.py")...)
			w.write(module, "title = 1\n")
			w.wantBroken("app/main.py", "name", "after the package changed")
		})
	}
}
