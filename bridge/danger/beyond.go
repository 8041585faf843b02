package danger

import (
	"slices"
	"strings"
)

// goesBeyond reports whether a program works outside the project without naming a path: it installs or sets something
// for the whole user or system, or it works on another computer.
func goesBeyond(name string, args []string) bool {
	if strings.HasPrefix(name, "python") && len(args) > 1 && args[0] == "-m" {
		name, args = args[1], args[2:]
	}
	verb := ""
	if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") }); i >= 0 {
		verb = args[i]
	}
	if anyOf(args, "--global --location=global") {
		return true
	}
	switch strings.TrimRight(name, "0123456789.") {
	case "npm", "pnpm", "yarn", "bun", "deno", "composer", "dotnet":
		return anyOf(args, "-g") && !oneOf(verb, "test run") || oneOf(verb, "global link login") || verb == "config" && anyOf(args, "set delete")
	case "pip", "uv", "git":
		return anyOf(args, "--user --system --break-system-packages") || oneOf(verb, "tool self") || name != "git" && verb == "config"
	case "go", "cargo", "gem", "make":
		return anyOf(args, "install uninstall") || verb == "env" && anyOf(args, "-w -u")
	case "apt", "apt-get", "dnf", "yum", "pacman", "apk", "zypper", "snap", "flatpak", "brew", "port", "winget", "choco", "scoop",
		"pipx", "conda", "mamba", "rustup", "nvm", "pyenv", "systemctl", "launchctl", "defaults", "gsettings":
		return len(args) > 0 && !oneOf(verb, "list search show info status") && !anyOf(args, "--version")
	case "ssh", "scp", "sftp":
		return true
	case "rsync":
		return slices.ContainsFunc(args, func(arg string) bool { return strings.Index(arg, ":") > 1 })
	}
	return false
}

// isInstalled reports whether a program is one of the system's, so that naming it by its path is like naming it without.
func isInstalled(program string) bool {
	program = strings.ToLower(strings.ReplaceAll(program, `\`, "/"))
	return !strings.Contains(program, "..") && slices.ContainsFunc(
		[]string{"/bin/", "/sbin/", "/usr/", "/opt/homebrew/", "/nix/store/", "/snap/bin/", "c:/windows/", "c:/program files/"},
		func(folder string) bool { return strings.HasPrefix(program, folder) })
}

// findsHome reports whether source code asks for the home folder or the temporary one.
func findsHome(code string) bool {
	return slices.ContainsFunc([]string{".home(", "Dir.home", "homedir(", "expanduser", "HOME", "USERPROFILE", "tmpdir(", "gettempdir("},
		func(call string) bool { return strings.Contains(code, call) })
}
