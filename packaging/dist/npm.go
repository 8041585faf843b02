package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

// npmPlatform packs one platform's program. Self-update downloads the same package.
func (r *release) npmPlatform(t target, program string) error {
	data, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	system, cpu, _ := strings.Cut(t.platform(), "-")
	manifest := object{
		"name": r.pkg + "-" + t.platform(), "description": "The " + t.platform() + " program of " + r.pkg,
		"os": []string{system}, "cpu": []string{cpu}, "preferUnplugged": true,
	}
	members := []member{
		{name: "package/bin/" + t.program(), mode: 0o755, data: data},
		{name: "package/bin/" + t.program() + ".minisig", mode: 0o644, data: r.signer.sign(data, r.version, t.platform())},
	}
	if t.os == "darwin" { // the launcher runs the app, and an update takes the bare program
		app, err := bundleMembers(filepath.Dir(program))
		if err != nil {
			return err
		}
		members = append(members, app...)
	}
	return r.npmPack(t.platform(), manifest, members...)
}

// npmLauncher packs what people install. npm picks the one dependency that fits the computer, and runs no script.
func (r *release) npmLauncher() error {
	platforms := object{}
	for _, t := range r.targets {
		platforms[r.pkg+"-"+t.platform()] = r.version
	}
	manifest := object{
		"name": r.pkg, "description": description, "optionalDependencies": platforms, "engines": object{"node": ">=18"},
		"bin": object{name: "launch.js", "linco-connect": "launch.js"},
	}
	return r.npmPack("launcher", manifest, member{name: "package/launch.js", mode: 0o755, from: "packaging/npm/launch.js"})
}

func (r *release) npmPack(file string, manifest object, members ...member) error {
	manifest["version"] = r.version
	data, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	members = append([]member{{name: "package/package.json", mode: 0o644, data: data}}, members...)
	return r.archive(filepath.Join(r.out, "npm", file+".tgz"), members...)
}
