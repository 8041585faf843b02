package install

import (
	"context"
	"io/fs"
	"os"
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
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP"} {
		env = append(env, name+"="+j.scratch)
	}
	return env
}

// run returns a program's output. What it says about a failure is classified and dropped.
func (j *job) run(ctx context.Context, env []string, argv ...string) (string, error) {
	// `npm run` passes a project's settings on in lower case, so only the upper-case registry is the user's.
	cmd, err := host.Command(ctx, j.runner, argv, "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
		"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "NPM_CONFIG_REGISTRY", "GOPROXY")
	if err != nil {
		return "", fault.New(fault.InstallFailed, "Installing this server needs %s on your PATH. Install that, then try again.", filepath.Base(argv[0]))
	}
	var stdout, stderr host.Tail
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.out, append(cmd.Env, env...), &stdout, &stderr
	process, err := j.runner.Start(cmd)
	if err != nil {
		return "", err
	}
	defer process.Stop()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-process.Done():
	}
	switch {
	case process.Err() == nil:
		return strings.TrimSpace(stdout.String()), nil
	case stderr.Has("EINTEGRITY", "checksum mismatch"):
		return "", errIntegrity()
	case stderr.Has("ENOSPC", "no space left"):
		return "", fault.New(fault.InstallFailed, "The disk is full. Free some space and try again.")
	case stderr.Has("E401", "E403", "ENEEDAUTH"):
		return "", fault.New(fault.InstallFailed, "The registry refused the download. Check the credentials in your .npmrc.")
	case stderr.Has("requires go >="):
		return "", fault.New(fault.InstallFailed, "This server needs a newer Go. Upgrade Go, or set GOTOOLCHAIN to auto with `go env -w`.")
	}
	return "", fault.New(fault.InstallFailed, "%s failed. Check your network and registry settings, then try again.", filepath.Base(argv[0]))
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
