// Command dist builds a release into dist/. Run it with `make dist`.
//
// It is a module of its own, so that the packaging libraries stay out of the app's.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

const (
	name        = "linco-tray"
	description = "Talk to the coding agents on this computer from a chat, and approve their work from the tray"
)

// release is one run. Paths to its inputs are relative to the top of the source tree.
type release struct {
	version, registry, pkg, publicKey, maintainer string
	out                                           string
	targets                                       []target
	signer                                        *signer // nil if nothing is signed
	work                                          string
}

type target struct{ os, arch string }

// platform is the target as npm spells it, and as a signature names it.
func (t target) platform() string {
	return strings.NewReplacer("windows", "win32", "amd64", "x64").Replace(t.os + "-" + t.arch)
}

func (t target) program() string {
	if t.os == "windows" {
		return name + ".exe"
	}
	return name
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.version, "version", "", "the version, such as 1.2.3")
	flag.StringVar(&r.registry, "registry", "", "the npm registry that the release updates from")
	flag.StringVar(&r.pkg, "package", "", "the npm package's name")
	flag.StringVar(&r.publicKey, "public-key", "", "the key that the release trusts, if not the signing key's own")
	flag.StringVar(&r.maintainer, "maintainer", "", "who the .deb and .rpm name")
	flag.StringVar(&r.out, "out", "dist", "the folder to fill")
	key := flag.String("signing-key", "", "a minisign secret key file; its password comes from MINISIGN_PASSWORD")
	targets := flag.String("targets", "", "OS/ARCH pairs; all that this computer can build by default")
	flag.Parse()
	if err := errors.Join(r.choose(*targets), r.check(*key)); err != nil {
		log.Fatal(err)
	}
	if err := r.make(); err != nil {
		log.Fatal(err)
	}
}

func (r *release) choose(list string) error {
	all := []string{"linux/amd64", "linux/arm64", "windows/amd64", "windows/arm64"}
	if runtime.GOOS == "darwin" { // the tray needs Apple's SDK
		all = append(all, "darwin/amd64", "darwin/arm64")
	}
	chosen := strings.Fields(list)
	if len(chosen) == 0 {
		chosen = all
	}
	for _, pair := range chosen {
		if !slices.Contains(all, pair) {
			return fmt.Errorf("%q cannot be built here. TARGETS takes %s.", pair, strings.Join(all, ", "))
		}
		goos, arch, _ := strings.Cut(pair, "/")
		r.targets = append(r.targets, target{goos, arch})
	}
	return nil
}

func (r *release) check(keyFile string) (err error) {
	r.version = strings.TrimPrefix(r.version, "v")
	if semver.Canonical("v"+r.version) != "v"+r.version {
		return fmt.Errorf("VERSION is %q. Give one such as 1.2.3 or 1.2.3-rc.1.", r.version)
	}
	if r.registry == "" && r.pkg == "" && keyFile == "" && r.publicKey == "" {
		log.Print("Without REGISTRY, PACKAGE and SIGNING_KEY there are no npm packages, no signatures and no self-update.")
		return nil
	}
	if r.registry == "" || r.pkg == "" || keyFile == "" {
		return errors.New("A release needs all of REGISTRY, PACKAGE and SIGNING_KEY. See docs/releasing.md.")
	}
	// The address is built into every copy, so it must hold no password.
	if u, err := url.Parse(r.registry); err != nil || u.User != nil || strings.ContainsAny(r.registry, " '\"") ||
		u.Scheme != "https" && (u.Scheme != "http" || u.Hostname() != "127.0.0.1" && u.Hostname() != "localhost") {
		return errors.New("REGISTRY must be an https address, or an http one on this computer, with no user or password.")
	}
	if !regexp.MustCompile(`^(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*$`).MatchString(r.pkg) {
		return fmt.Errorf("PACKAGE is %q, which is not the name of an npm package.", r.pkg)
	}
	if r.signer, err = openSigner(keyFile, os.Getenv("MINISIGN_PASSWORD")); err != nil {
		return err
	}
	r.publicKey, err = r.signer.trusted(r.publicKey)
	return err
}

func (r *release) make() (err error) {
	if err := r.clear(); err != nil {
		return err
	}
	if r.work, err = os.MkdirTemp("", "linco-dist"); err != nil {
		return err
	}
	defer os.RemoveAll(r.work)
	for _, t := range r.targets {
		log.Printf("Building %s/%s", t.os, t.arch)
		if err := r.makeTarget(t); err != nil {
			return fmt.Errorf("%s/%s: %w", t.os, t.arch, err)
		}
	}
	if r.signer != nil {
		if err := r.npmLauncher(); err != nil {
			return err
		}
	}
	return r.checksums()
}

// clear removes an earlier release, and refuses a folder that holds anything else.
func (r *release) clear() error {
	entries, _ := os.ReadDir(r.out)
	for _, entry := range entries {
		if n := entry.Name(); n != "npm" && !strings.HasPrefix(n, name) && !strings.HasPrefix(n, "checksums.txt") {
			return fmt.Errorf("%s holds %s, which is not from a release. Move it away, or choose another DIST.", r.out, n)
		}
	}
	var old []string
	for _, pattern := range []string{"checksums.txt*", name + "_*_*.*", "npm/*.tgz"} {
		found, _ := fs.Glob(os.DirFS(r.out), pattern)
		old = append(old, found...)
	}
	for _, file := range old {
		if err := os.Remove(filepath.Join(r.out, file)); err != nil {
			return err
		}
	}
	return os.MkdirAll(r.out, 0o755)
}

func (r *release) makeTarget(t target) error {
	program := filepath.Join(r.work, t.platform(), t.program())
	ldflags := "-X linco-tray/app/version.Version=" + r.version
	if r.signer != nil {
		ldflags += fmt.Sprintf(" -X %s.registry=%s -X %[1]s.packageName=%[3]s -X %[1]s.publicKey=%[4]s", "linco-tray/app/update", r.registry, r.pkg, r.publicKey)
	}
	if t.os == "windows" {
		ldflags += " -H=windowsgui"
	}
	if err := build(t, ".", "./app/linco-tray", ldflags, program); err != nil {
		return err
	}
	packages := map[string]func(target, string) error{"linux": r.linux, "windows": r.windows, "darwin": r.macOS}[t.os]
	if err := packages(t, program); err != nil || r.signer == nil {
		return err
	}
	return r.npmPlatform(t, program)
}

// download names a file of the release.
func (r *release) download(t target, ext string) string {
	return filepath.Join(r.out, fmt.Sprintf("%s_%s_%s_%s%s", name, r.version, t.os, t.arch, ext))
}

func build(t target, module, pkg, ldflags, to string) error {
	cgo := "0"
	if t.os == "darwin" {
		cgo = "1"
	}
	cmd := exec.Command("go", "build", "-C", module, "-trimpath", "-ldflags", "-s -w "+ldflags, "-o", to, pkg)
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED="+cgo)
	return run(cmd)
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, out)
	}
	return nil
}
