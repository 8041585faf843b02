package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/tc-hib/winres"
	"github.com/tc-hib/winres/version"
)

func (r *release) windows(t target, program string) error {
	console := filepath.Join(filepath.Dir(program), name+".com")
	if err := build(t, "packaging", "./windows/console", "", console); err != nil {
		return err
	}
	if err := r.addResources(program); err != nil {
		return err
	}
	return r.archive(r.download(t, ".zip"),
		member{name: name + ".exe", mode: 0o755, from: program},
		member{name: name + ".com", mode: 0o755, from: console},
		member{name: "linco-connect.com", mode: 0o755, from: console})
}

// addResources gives the program its icon, version and manifest.
func (r *release) addResources(program string) error {
	ico, icoErr := os.ReadFile("icons/app.ico")
	exe, exeErr := os.ReadFile(program)
	if err := errors.Join(icoErr, exeErr); err != nil {
		return err
	}
	icon, err := winres.LoadICO(bytes.NewReader(ico))
	if err != nil {
		return err
	}
	var resources winres.ResourceSet
	if err := resources.SetIcon(winres.ID(1), icon); err != nil {
		return err
	}
	var info version.Info
	for key, value := range map[string]string{
		version.ProductName: "Linco Tray", version.FileDescription: "Linco Tray", version.OriginalFilename: name + ".exe",
	} {
		if err := info.Set(version.LangDefault, key, value); err != nil {
			return err
		}
	}
	info.SetFileVersion(r.version)
	info.SetProductVersion(r.version)
	resources.SetVersionInfo(info)
	resources.SetManifest(winres.AppManifest{
		Compatibility: winres.Win10AndAbove, DPIAwareness: winres.DPIPerMonitorV2, LongPathAware: true, UseCommonControlsV6: true,
	})
	return create(program, func(w io.Writer) error { return resources.WriteToEXE(w, bytes.NewReader(exe)) })
}
