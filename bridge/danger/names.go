package danger

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	maxPath  = 4096
	maxNamed = 20_000 // different words, each of which costs its caller a look at the disk
	// changers are the programs whose operands are files that they change.
	changers = "rm grm rmdir unlink shred rimraf mv cp ln install rsync scp touch mkdir tee truncate chmod chown chgrp dd tar zip unzip patch cd pushd"
	// elsewhere are the programs that install for the whole user or system, or work on another computer.
	elsewhere = "apt apt-get dnf yum pacman apk zypper snap flatpak brew port winget choco scoop pipx rustup systemctl launchctl ssh scp sftp"
)

// Named is what a plain scan of a command's words shows of the files that it uses.
type Named struct {
	// Paths are absolute, with their links unresolved. Most words are no files, and come back as harmless paths below its folder.
	Paths []string
	// Changed marks those that are certainly files, which it may create.
	Changed map[string]bool
	// Unknown is set if it changes a file whose name only exists at run time, or works elsewhere without naming a path.
	Unknown bool

	filled  map[string]bool // those that may get text from the command itself
	printed map[string]bool // those whose text it prints, perhaps without their names
}

// Names scans a command that runs in dir. It follows no variable and no branch: a relative path counts from dir,
// and from where the latest cd leads.
func Names(cmd, dir, home string) Named {
	n := &names{home: home, start: dir, current: dir, seen: map[string]bool{}}
	n.Changed, n.filled, n.printed = map[string]bool{}, map[string]bool{}, map[string]bool{}
	(&scan{names: n}).script(cmd)
	return n.Named
}

// names watches a scan for paths. The methods that a scan calls do nothing on nil.
type names struct {
	Named
	home, start, current string
	seen                 map[string]bool
}

// operand notes a word that may name a file, also as in --out=PATH, -oPATH, @PATH, PATH:PATH or {PATH,PATH}.
func (n *names) operand(word string) {
	if n == nil || len(word) > maxPath {
		return
	}
	if len(word) > 2 && word[0] == '-' && word[1] != '-' {
		n.quoted(word[2:])
	}
	n.path(word)
	for piece := range strings.FieldsFuncSeq(strings.TrimPrefix(word, "file://"), func(c rune) bool { return strings.ContainsRune("=@,{}", c) }) {
		if first, _, _ := strings.Cut(piece, ":"); len(first) > 1 { // one letter is a drive
			piece = first
		}
		if strings.Trim(piece, "/") != "" {
			n.path(piece)
		}
	}
}

// quoted notes a piece of text, in which slashes alone are a separator and no folder.
func (n *names) quoted(text string) {
	if n != nil && len(text) <= maxPath && strings.Trim(text, "/.") != "" && !strings.HasPrefix(text, unknown) {
		n.path(text)
	}
}

func (n *names) path(word string) {
	if strings.HasPrefix(word, unknown) {
		n.Unknown = n.Unknown || strings.HasPrefix(word, unknown+"/")
		return
	}
	if word == "" || oneOf(word, "/dev/null /dev/zero /dev/random /dev/urandom /dev/stdout /dev/stderr") || isStream(word) && !strings.Contains(word, "..") {
		return
	}
	for _, dir := range []string{n.start, n.current} {
		switch path := absolute(word, dir, n.home); {
		case n.seen[path]:
		case len(n.Paths) == maxNamed:
			n.Unknown = true
		default:
			n.seen[path], n.Paths = true, append(n.Paths, path)
		}
	}
}

// absolute does not clean the path, which would undo ".." before the links in front of it are followed.
func absolute(word, dir, home string) string {
	word = strings.ReplaceAll(word, unknown, "*")
	first, rest := word, ""
	if i := strings.IndexAny(word, "/"+string(filepath.Separator)); i >= 0 {
		first, rest = word[:i], word[i:]
	}
	switch {
	case oneOf(strings.ToLower(first), "~ $env:userprofile %userprofile%"), runtime.GOOS == "windows" && strings.EqualFold(first, "$home"):
		return home + rest
	case len(first) > 1 && first[0] == '~' && first[1] >= 'a' && first[1] <= 'z': // another user's
		return filepath.Join(filepath.Dir(home), first[1:]) + rest
	case runtime.GOOS == "windows" && len(word) > 2 && word[0] == '/' && word[2] == '/': // as Git Bash writes a drive
		return word[1:2] + ":" + word[2:]
	case filepath.IsAbs(word):
		return word
	}
	return dir + string(filepath.Separator) + word
}

// target notes a word that is certainly a file.
func (n *names) target(word string) {
	if n != nil {
		n.Unknown = n.Unknown || strings.HasPrefix(word, unknown)
		n.mark(n.Changed, word)
	}
}

// fill notes a file that may get text from the command itself.
func (n *names) fill(word string) {
	if n != nil {
		n.mark(n.filled, word)
	}
}

// mark adds a word's paths to a set. A word that is not known could be any of the paths, and is added as unknown.
func (n *names) mark(set map[string]bool, word string) {
	if strings.HasPrefix(word, unknown) {
		set[unknown] = true
	} else if len(word) <= maxPath && len(set) < maxNamed {
		set[absolute(word, n.start, n.home)], set[absolute(word, n.current, n.home)] = true, true
	}
}

// call notes what a program does with its operands.
func (n *names) call(program, name string, args []string, pattern []bool) {
	if n == nil {
		return
	}
	if folder := strings.TrimSuffix(program, base(program)); !isInstalled(program) && len(folder) <= maxPath {
		n.path(folder) // the file itself may be a link to one of the system's, as in a venv
	}
	n.Unknown = n.Unknown || oneOf(name, elsewhere) || anyOf(args, "--global --system --break-system-packages") ||
		anyOf(args, "install i add uninstall") && (anyOf(args, "-g --user global tool") || oneOf(name, "go cargo gem make"))
	fills := oneOf(name, "tee set-content add-content out-file tee-object") || oneOf(name, "sed gsed perl yq") && hasFlag(args, "i", "in-place")
	for i, arg := range args {
		switch {
		case pattern[i] && i+1 < len(args): // alone, an unknown word may be a script and its files
		case fills:
			n.fill(arg)
			n.target(arg)
		case oneOf(name, changers):
			n.target(arg)
		case oneOf(name, "cat tac nl bat head tail sed get-content"):
			n.mark(n.printed, arg)
		}
	}
	if oneOf(name, "cd pushd") {
		to := append(slices.Clip(skipOptions(args, "")), "~")[0]
		n.path(to)
		if dir := absolute(to, n.current, n.home); len(dir) <= maxPath {
			n.current = filepath.Clean(dir)
		}
	}
}

// isInstalled reports whether a program is one of the system's, so that naming it by its path is like naming it without.
func isInstalled(program string) bool {
	program = strings.ToLower(strings.ReplaceAll(program, `\`, "/"))
	return !strings.Contains(program, "..") && slices.ContainsFunc(
		[]string{"/bin/", "/sbin/", "/usr/", "/opt/homebrew/", "/nix/store/", "/snap/bin/", "c:/windows/", "c:/program files/"},
		func(folder string) bool { return strings.HasPrefix(program, folder) })
}
