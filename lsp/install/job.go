package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

// A job builds one recipe in a staging folder.
type job struct {
	recipe
	runner  host.Runner
	out     string // becomes the installation
	scratch string // the package manager's home and caches
	step    func(string)
	tools   string // the folder of the real Node.js or Go, once known
}

func (j *job) build(ctx context.Context) error {
	for _, dir := range []string{j.out, j.scratch} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	j.step("downloading")
	build := j.npm
	if j.module != nil {
		build = j.goBuild
	}
	if err := build(ctx); err != nil {
		return err
	}
	return seal(j.out)
}

func (j *job) write(files map[string][]byte) error {
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(j.out, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) isolated() (env []string) {
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"} {
		env = append(env, name+"="+j.scratch)
	}
	return env
}

// findTools asks Node.js or Go about itself, in the user's own environment. The program on the PATH is often a version
// manager's shim, which stops working once the home folder is replaced. The answer has one value on each line.
func (j *job) findTools(ctx context.Context, env []string, argv ...string) ([]string, error) {
	answer, err := j.run(ctx, env, argv...)
	if errors.Is(err, errFailed) {
		return nil, fault.New(fault.InstallFailed, "The %s on your PATH does not run outside a project. "+
			"If a version manager provides it, choose a default version there, then try again.", argv[0])
	}
	return strings.Split(strings.ReplaceAll(answer, "\r", "")+"\n\n", "\n"), err
}

// errFailed is a failure of no known cause.
var errFailed = fault.New(fault.InstallFailed, "The download failed. Check your network and registry settings, then try again.")

// run returns a program's output. What it says about a failure is classified and dropped.
func (j *job) run(ctx context.Context, env []string, argv ...string) (string, error) {
	if j.tools != "" && !filepath.IsAbs(argv[0]) {
		if path, err := exec.LookPath(filepath.Join(j.tools, argv[0])); err == nil {
			argv = append([]string{path}, argv[1:]...)
		}
	}
	// `npm run` passes a project's settings on in lower case, so only the upper-case registry is the user's.
	cmd, err := host.Command(ctx, j.runner, argv, "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
		"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "NPM_CONFIG_REGISTRY", "GOPROXY")
	if err != nil {
		return "", fault.New(fault.InstallFailed, "Installing the language server needs %s on your PATH. Install that, then try again.", filepath.Base(argv[0]))
	}
	var stdout, stderr host.Tail
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.out, append(cmd.Env, env...), &stdout, &stderr
	if j.tools != "" { // npm starts through `env node`
		cmd.Env = append(cmd.Env, "PATH="+j.tools+string(filepath.ListSeparator)+host.Getenv(cmd, "PATH"))
	}
	err = host.Run(ctx, j.runner, cmd)
	switch _, failed := errors.AsType[*exec.ExitError](err); {
	case !failed:
		return strings.TrimSpace(stdout.String()), err
	case stderr.Has("EINTEGRITY", "checksum mismatch"):
		return "", errIntegrity()
	case stderr.Has("ENOSPC", "no space left"):
		return "", fault.New(fault.InstallFailed, "The disk is full. Free some space and try again.")
	case stderr.Has("E401", "E403", "ENEEDAUTH"):
		return "", fault.New(fault.InstallFailed, "The registry refused the download. Check the credentials in your .npmrc.")
	case stderr.Has("requires go >="):
		return "", fault.New(fault.InstallFailed, "This server needs a newer Go. Upgrade Go, or set GOTOOLCHAIN to auto with `go env -w`.")
	}
	return "", errFailed
}

// seal makes every file read-only and private. No recipe needs a link, so one is refused.
func seal(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return os.Chmod(path, 0o700)
		case info.Mode().IsRegular():
			return os.Chmod(path, info.Mode()&0o100|0o400)
		}
		return errIntegrity()
	})
}
