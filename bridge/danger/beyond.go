package danger

import (
	"slices"
	"strings"
)

const (
	// managers keep all that they do outside any project.
	managers = "apt apt-get dnf yum pacman apk zypper snap flatpak brew port winget choco scoop pipx conda mamba rustup nvm pyenv " +
		"ollama systemctl launchctl defaults gsettings"
	// local are the programs that install into the project, or to which "install" is only a word.
	local = "poetry pipenv pdm bundle pod carthage expo bower lerna rush husky lefthook pre-commit run workspace " +
		"echo printf grep egrep rg ag find fd ls cat head tail wc sed diff du stat file tree man which test [ pytest jest vitest mocha shellcheck"
)

// goesBeyond reports whether a program works outside the project without naming a path: it installs or sets something
// for the whole user or system, or it works on another computer.
func goesBeyond(name string, args []string) bool {
	if strings.HasPrefix(name, "python") && len(args) > 1 && args[0] == "-m" {
		name, args = args[1], args[2:]
	}
	name, _, _ = strings.Cut(name, "@") // as in npx pnpm@9
	verb, object := subcommand(args)
	_, wraps := wrapperOptions(name)
	switch name = strings.TrimRight(name, "0123456789."); {
	case anyOf(args, "--global --location=global"), oneOf(name, "ssh scp sftp ssh-add ssh-copy-id"):
		return true
	case oneOf(name, "npm pnpm yarn bun deno composer dotnet"):
		return anyOf(args, "-g") && !oneOf(verb, "test run") || oneOf(verb, "global link login") || verb == "config" && anyOf(args, "set delete") ||
			oneOf(name, "pnpm yarn bun") && verb != "" && args[0] == verb && installs(verb, args[1:])
	case oneOf(name, "pip uv git"):
		return anyOf(args, "--user --system --break-system-packages") || oneOf(verb, "tool self") || name != "git" && verb == "config" ||
			oneOf(verb, "python lfs") && object == "install"
	case oneOf(name, "go cargo gem make"):
		return anyOf(args, "install uninstall") || verb == "env" && anyOf(args, "-w -u")
	case oneOf(name, managers):
		return verb != "" && !oneOf(verb, "list ls search show info status use activate which versions") || name == "pacman"
	case name == "ssh-keygen":
		return !hasFlag(args, "f", "")
	case name == "rsync":
		return slices.ContainsFunc(args, func(arg string) bool { return strings.Index(arg, ":") > 1 })
	case oneOf(verb, "npm pnpm yarn") && !oneOf(name, local): // as in corepack pnpm install
		return goesBeyond(verb, args[slices.Index(args, verb)+1:])
	}
	return !wraps && installs(name, args)
}

// installs reports whether any other program is told to install something or to change its settings.
// Few do that in the project, so it is those that are listed.
func installs(name string, args []string) bool {
	verb, object := subcommand(args)
	action, _, _ := strings.Cut(object, "-")
	return !oneOf(name, local) && !oneOf(name, changers) && (oneOf(verb, "install uninstall") || oneOf(object, "install uninstall") && verb != "test" ||
		oneOf(verb, "config configure") && oneOf(action, "set unset use delete") ||
		oneOf(verb, "repo plugin plugins extension mcp") && oneOf(object, "add remove") || name == "corepack" && oneOf(verb, "enable disable") ||
		slices.ContainsFunc(args, func(arg string) bool {
			return oneOf(arg, "-install --install") || strings.HasSuffix(arg, "install-extension") || strings.HasSuffix(arg, "ToMavenLocal")
		}))
}

// subcommand returns the first two arguments that are no options.
func subcommand(args []string) (verb, object string) {
	for _, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"), strings.HasPrefix(arg, "+"):
		case verb != "":
			return verb, arg
		default:
			verb = arg
		}
	}
	return verb, ""
}

// isInstalled reports whether a program is one of the system's, so that naming it by its path is like naming it without.
func isInstalled(program string) bool {
	program = strings.ToLower(strings.ReplaceAll(program, `\`, "/"))
	return !strings.Contains(program, "..") && slices.ContainsFunc(
		[]string{"/bin/", "/sbin/", "/usr/", "/opt/homebrew/", "/nix/store/", "/snap/bin/", "c:/windows/", "c:/program files/"},
		func(folder string) bool { return strings.HasPrefix(program, folder) })
}

// code notes where source code asks for the home folder, the temporary one or the parent of its own.
func (r *reach) code(text string) {
	if r == nil {
		return
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, `"`, "'"), " ", "")
	r.unsure = r.unsure || hasAny(text, ".home( Dir.home homedir( expanduser 'HOME' USERPROFILE APPDATA tmpdir( gettempdir(") ||
		strings.Contains(text, "HOME") && hasAny(text, "env Env ENV $") // also XDG_DATA_HOME and its like
	if hasAny(text, "pardir ('..' ('../' cwd(),'..' cwd().parent dirname(os.getcwd dirname(process.cwd") {
		r.path("..")
	}
}
