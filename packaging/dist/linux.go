package main

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/rpm"
)

func (r *release) linux(t target, program string) error {
	values := map[string]string{
		"VERSION": r.version, "ARCH": t.arch, "PROGRAM": program, "DESCRIPTION": description, "MAINTAINER": cmp.Or(r.maintainer, name),
	}
	config, err := nfpm.ParseFileWithEnvMapping("packaging/linux/nfpm.yaml", func(key string) string { return values[key] })
	if err != nil {
		return err
	}
	for format, packager := range map[string]nfpm.Packager{"deb": deb.Default, "rpm": rpm.DefaultRPM} {
		info, err := config.Get(format)
		if err != nil {
			return err
		}
		err = create(r.download(t, "."+format), func(w io.Writer) error { return packager.Package(nfpm.WithDefaults(info), w) })
		if err != nil {
			return err
		}
	}
	// The archive is laid out as the source tree is, so that one script installs from either.
	top := name + "-" + r.version + "/"
	members := []member{{name: top + "bin/" + name, mode: 0o755, from: program}, {name: top + "packaging/install.sh", mode: 0o755, from: "packaging/install.sh"}}
	for _, file := range []string{
		"packaging/linux/linco-tray.desktop", "packaging/linux/linco-tray.service", "icons/app.svg", "icons/app-64.png", "icons/app-256.png",
	} {
		members = append(members, member{name: top + file, mode: 0o644, from: filepath.FromSlash(file)})
	}
	return r.archive(r.download(t, ".tar.gz"), members...)
}
