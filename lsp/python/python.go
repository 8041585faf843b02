// Package python finds the interpreter in whose environment a project runs, as the project's own tools would.
package python

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"linco-tray/lsp/disk"
)

// Variables are the user's settings that say where environments are kept.
const Variables = "UV_PROJECT_ENVIRONMENT WORKON_HOME VIRTUAL_ENV PYENV_VERSION HATCH_CONFIG HATCH_DATA_DIR " +
	"POETRY_HOME POETRY_CONFIG_DIR POETRY_DATA_DIR POETRY_CACHE_DIR POETRY_VIRTUALENVS_PATH POETRY_VIRTUALENVS_IN_PROJECT " +
	"PIPENV_VENV_IN_PROJECT PIPENV_CUSTOM_VENV_NAME"

// markers are the files that give a folder an environment of its own, apart from the environment itself.
const markers = "uv.lock poetry.lock Pipfile pdm.lock .pdm-python hatch.toml pixi.toml environment.yml environment.yaml .python-version"

// usualFolders are where people and tools put an environment in a project.
const usualFolders = ".venv venv env .env .conda .pixi/envs/default"

// Marks reports whether a change to a file can change a project's environment.
func Marks(path string) bool {
	name := filepath.Base(path)
	return name == "pyvenv.cfg" || name == "pyproject.toml" || slices.Contains(strings.Fields(markers), name)
}

// Home returns the nearest folder from dir up to top that has an environment of its own, or nothing. It runs no program.
func Home(top, dir string) string {
	for _, dir := range upwards(top, dir) {
		if slices.ContainsFunc(strings.Fields(markers), func(name string) bool { return disk.Exists(dir, name) }) ||
			slices.ContainsFunc(strings.Fields(usualFolders), func(name string) bool { return isEnvironment(filepath.Join(dir, name)) }) {
			return dir
		}
	}
	return ""
}

func upwards(top, dir string) (dirs []string) {
	for ; disk.Within(top, dir) && !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

func isEnvironment(dir string) bool {
	return disk.Exists(dir, "pyvenv.cfg") || disk.Exists(dir, "conda-meta")
}

// Finder looks for environments. It runs the project's tools and interpreter, so the project must be trusted.
type Finder struct {
	// Run returns what a program prints in a folder.
	Run    func(ctx context.Context, dir string, argv ...string) (string, error)
	Getenv func(name string) string
}

// Environment is where a project's imports come from.
type Environment struct {
	Folder      string   // empty if the project has none, and uses the Python on the PATH
	Interpreter string   // empty if none runs
	Paths       []string // the folders that imports are looked for in
	Unlisted    []string // those of them that the interpreter's sys.path does not show
}

// Find returns the environment of a folder: its own, or else that of the nearest folder above it, up to top.
func (f Finder) Find(ctx context.Context, top, dir string) Environment {
	folder := f.Locate(ctx, top, dir)
	if folder == "" {
		// Run in the project, the shims of pyenv, mise and asdf choose the version that it names.
		return f.Describe(ctx, dir, "python3", "python")
	}
	e := f.Describe(ctx, dir, filepath.Join(folder, "bin", "python"), filepath.Join(folder, "Scripts", "python.exe"), filepath.Join(folder, "python.exe"))
	if e.Folder = folder; e.Interpreter == "" { // it was made in a container, or by a Python that is gone
		for _, site := range append(glob(folder, "lib/python*/site-packages"), glob(folder, "Lib/site-packages")...) {
			e.Unlisted = slices.Concat(e.Unlisted, []string{site}, linked(site), mapped(site))
		}
		e.Paths = e.Unlisted
	}
	return e
}

// Describe asks the first of the interpreters that runs where it looks for imports.
func (f Finder) Describe(ctx context.Context, dir string, interpreters ...string) (e Environment) {
	const script = "import sys; sys.path[:] = filter(None, sys.path); import json; print(json.dumps([sys.executable] + sys.path))"
	for _, interpreter := range interpreters {
		printed, _ := f.Run(ctx, dir, interpreter, "-B", "-c", script)
		var paths []string
		if json.Unmarshal([]byte(lastLine(printed)), &paths) != nil || len(paths) == 0 {
			continue
		}
		e.Interpreter = paths[0]
		for _, path := range paths[1:] {
			if filepath.IsAbs(path) && disk.Exists(path) {
				e.Paths, e.Unlisted = append(e.Paths, disk.Real(path)), append(e.Unlisted, mapped(path)...)
			}
		}
		e.Paths = append(e.Paths, e.Unlisted...)
		break
	}
	return e
}

// Locate returns the folder of the environment that Find would describe, or nothing.
func (f Finder) Locate(ctx context.Context, top, dir string) string {
	for _, dir := range upwards(top, dir) {
		if folder := f.own(ctx, dir); folder != "" {
			return folder
		}
	}
	return ""
}

// own returns the environment that belongs to one folder.
func (f Finder) own(ctx context.Context, dir string) string {
	manifest := read(dir, "pyproject.toml")
	ask := func(used bool, argv ...string) string {
		if !used {
			return ""
		}
		printed, _ := f.Run(ctx, dir, argv...)
		return lastLine(printed)
	}
	inProject := func() []string {
		var folders []string
		if disk.Exists(dir, "uv.lock") {
			folders = append(folders, f.Getenv("UV_PROJECT_ENVIRONMENT"))
		}
		if python := read(dir, ".pdm-python"); python != "" {
			folders = append(folders, filepath.Dir(python), filepath.Dir(filepath.Dir(python)))
		}
		return slices.Concat(folders, strings.Fields(usualFolders))
	}
	for _, candidates := range []func() []string{
		inProject,
		func() []string {
			return []string{
				ask(disk.Exists(dir, "poetry.lock") || strings.Contains(manifest, "[tool.poetry"), "poetry", "env", "info", "--path"),
				ask(disk.Exists(dir, "Pipfile"), "pipenv", "--venv"),
				ask(disk.Exists(dir, "hatch.toml") || strings.Contains(manifest, "[tool.hatch") || strings.Contains(manifest, "hatchling"), "hatch", "env", "find"),
			}
		},
		func() []string { return f.named(dir) },
		func() (folders []string) { // under any other name, or direnv's
			for _, config := range append(glob(dir, "*/pyvenv.cfg"), glob(dir, ".direnv/*/pyvenv.cfg")...) {
				folders = append(folders, filepath.Dir(config))
			}
			return folders
		},
	} {
		for _, name := range candidates() {
			folder := disk.Absolute(dir, name)
			hasPackages := len(glob(folder, "lib/python*/site-packages")) > 0
			if name != "" && (isEnvironment(folder) || hasPackages) {
				return folder
			}
		}
	}
	return ""
}

// named returns the environments in the user's home that a folder names, or that name it.
func (f Finder) named(dir string) (folders []string) {
	home := f.Getenv("HOME")
	if home == "" {
		home = f.Getenv("USERPROFILE")
	}
	setting := func(variable, fallback string) string {
		if value := f.Getenv(variable); value != "" {
			return value
		}
		return filepath.Join(home, fallback)
	}
	// conda, mamba and micromamba all list their environments in one file.
	var conda struct{ Name, Prefix string }
	_ = yaml.Unmarshal([]byte(read(dir, "environment.yml")+"\n"+read(dir, "environment.yaml")), &conda)
	for line := range strings.Lines(read(home, ".conda", "environments.txt")) {
		if folder := strings.TrimSpace(line); filepath.Base(folder) == conda.Name || folder == conda.Prefix {
			folders = append(folders, folder)
		}
	}
	// This also serves people who have pyenv's shims only in their interactive shell.
	if versions := strings.Fields(read(dir, ".python-version")); len(versions) > 0 && filepath.IsLocal(versions[0]) && !disk.Exists(dir, "uv.lock") {
		if folder := filepath.Join(setting("PYENV_ROOT", ".pyenv"), "versions", versions[0]); isEnvironment(folder) {
			folders = append(folders, folder)
		}
	}
	// virtualenvwrapper
	store := setting("WORKON_HOME", ".virtualenvs")
	for _, link := range glob(store, "*/.project") {
		if project := read(link); project != "" && disk.Real(project) == dir {
			folders = append(folders, filepath.Dir(link))
		}
	}
	if folder := filepath.Join(store, filepath.Base(dir)); !disk.Exists(folder, ".project") {
		folders = append(folders, folder)
	}
	return folders
}

// linked returns the folders that the .pth files in a folder of packages add to the search.
func linked(site string) (dirs []string) {
	for _, file := range glob(site, "*.pth") {
		for line := range strings.Lines(read(file)) {
			if dir := disk.Absolute(site, strings.TrimSpace(line)); dir != site && disk.Exists(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// mapped returns the folders above the packages that setuptools has installed as editable through an import hook.
func mapped(site string) (dirs []string) {
	for _, hook := range glob(site, "__editable__*_finder.py") {
		_, mapping, _ := strings.Cut(read(hook), "\nMAPPING")
		mapping, _, _ = strings.Cut(mapping, "\n")
		for _, pair := range regexp.MustCompile(`'([^']+)': '([^']+)'`).FindAllStringSubmatch(mapping, -1) {
			name, path := filepath.FromSlash(strings.ReplaceAll(pair[1], ".", "/")), strings.ReplaceAll(pair[2], `\\`, `\`)
			if dir, ok := strings.CutSuffix(path, string(filepath.Separator)+name); ok && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func read(elem ...string) string {
	text, _ := disk.Read(disk.Real(filepath.Join(elem...)))
	return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
}

func glob(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// lastLine skips what a tool prints before its answer.
func lastLine(printed string) string {
	return strings.TrimSpace(printed[strings.LastIndexByte(printed, '\n')+1:])
}
