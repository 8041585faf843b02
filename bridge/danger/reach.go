package danger

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"linco-tray/bridge/paths"
)

const (
	maxPath  = 4096
	maxNamed = 20_000 // different words, each of which costs its caller a look at the disk
	// nearby stands for a name that is not known, but lies in a folder that has been judged.
	nearby = "*"
	// changers are the programs whose operands are files that they change.
	changers = "rm grm rmdir unlink shred rimraf mv cp ln install rsync scp touch mkdir tee truncate chmod chown chgrp dd tar zip unzip patch cd pushd"
)

// Reached is where a command goes.
type Reached struct {
	// Named are the absolute paths that it may name, with their links unresolved. Most words are no files, and come back
	// as harmless paths below its folder.
	Named []string
	// Changed marks those that are certainly files, which it may create.
	Changed map[string]bool
	// Sure is false if it hides what it runs, uses a path that only exists at run time, or changes the system.
	Sure bool

	filled  map[string]bool // those that may get text from the command itself
	printed map[string]bool // those whose text it prints, perhaps without their names
}

// Reach reads a command that runs in dir. It follows wrappers, cd and the command's own variables.
func Reach(cmd, dir, home string) Reached {
	r := &reach{home: home, start: dir, shell: shell{dirs: []string{dir}}, seen: map[string]bool{}, budget: maxCommand}
	r.Changed, r.filled, r.printed = map[string]bool{}, map[string]bool{}, map[string]bool{}
	s := scan{reach: r}
	s.script(cmd)
	// On Windows, what is not shell is PowerShell, which has had a loose reading.
	unread := s.has(unreadable) && (runtime.GOOS != "windows" || len(cmd) > maxCommand)
	r.Sure = !r.unsure && !unread && !slices.ContainsFunc([]string{hidesName, takesInput, elevates, altersOS, haltsSystem, writesDisk}, s.has)
	return r.Reached
}

// reach watches a scan for paths. The methods that a scan calls do nothing on nil.
type reach struct {
	Reached
	shell
	marks       []mark // of the nodes that are open
	home, start string
	seen        map[string]bool
	budget      int  // bytes that variables may still expand to
	removes     bool // a folder that exists now may be gone
	unsure      bool
}

// operand notes a word that may name a file, also as in --out=PATH, -oPATH, @PATH, PATH:PATH or {PATH,PATH}.
func (r *reach) operand(word string) {
	if r == nil || len(word) > maxPath {
		return
	}
	if before, rest, ok := strings.Cut(word, "{"); ok {
		if list, after, ok := strings.Cut(rest, "}"); ok && strings.Contains(list, ",") {
			for item := range strings.SplitSeq(list, ",") {
				r.path(before + item + after)
			}
		}
	}
	if value := attached(word); strings.Trim(value, "/") != "" { // not as in cut -d/
		word = value
	}
	word = strings.TrimPrefix(strings.TrimPrefix(word, "@"), "file://")
	if first, _, ok := strings.Cut(word, ":"); ok && len(first) > 1 { // one letter is a drive
		r.path(first)
	} else {
		r.path(word)
	}
}

// quoted notes a piece of text, in which slashes alone are a separator and no folder.
func (r *reach) quoted(text string) {
	if strings.Trim(text, "/.") != "" && !strings.HasPrefix(text, unknown) {
		r.operand(text)
	}
}

// embedded notes the paths inside a program's argument or input, as in "type=local,dest=../a" or ".backup /tmp/a".
func (r *reach) embedded(name, text string) {
	const before = " \t\n,=:;|&>(['\""
	switch {
	case r == nil, oneOf(name, "git gh glab hg jj"), strings.HasPrefix(text, "http"): // messages and addresses
		return
	case oneOf(name, "docker podman nerdctl docker-compose"): // its other paths are the container's
		for field := range strings.SplitSeq(text, ",") {
			if key, path, _ := strings.Cut(field, "="); oneOf(key, "src source dest") {
				r.operand(path)
			}
		}
		return
	case oneOf(name, "curl wget tar") && strings.HasPrefix(text, "-"): // as in -sLo/tmp/a
		r.quoted(strings.TrimLeftFunc(text[1:], unicode.IsLetter))
	}
	comments := strings.Contains(text, "*/")
	for at := strings.IndexAny(text, before); at >= 0; at = strings.IndexAny(text, before) {
		text = text[at+1:]
		end := len(filepath.VolumeName(text[:min(len(text), len("C:"))]))
		for _, known := range []string{r.home, r.start} { // whose names may have spaces
			if strings.HasPrefix(text, known) {
				end = max(end, len(known))
			}
		}
		if n := strings.IndexAny(text[end:], before+")<"); n >= 0 {
			end += n
		} else {
			end = len(text)
		}
		piece := text[:end]
		text = text[end:]
		host := strings.HasPrefix(piece, "//") && !strings.HasPrefix(piece, "///")
		switch {
		case comments && oneOf(piece, "/* /**"):
		case host, piece == "/home": // which is far more often a page of a site
		case piece == "..", piece == "../":
			r.path(piece)
		case filepath.IsAbs(piece), strings.HasPrefix(piece, "~/"), strings.Contains(piece, "../"):
			r.quoted(piece)
		}
	}
}

// attached returns the value that an option carries in the same word, if any.
func attached(word string) string {
	if name, value, ok := strings.Cut(word, "="); ok && !strings.ContainsAny(name, "/ ") {
		return value
	}
	if len(word) > 2 && word[0] == '-' && word[1] != '-' {
		return word[2:]
	}
	return ""
}

func (r *reach) path(word string) {
	if strings.HasPrefix(word, unknown) {
		r.unsure = r.unsure || strings.HasPrefix(word, unknown+"/")
		return
	}
	if word == "" || oneOf(word, "/dev/null /dev/zero /dev/random /dev/urandom /dev/stdout /dev/stderr") || isStream(word) && !strings.Contains(word, "..") {
		return
	}
	for _, dir := range r.dirs {
		switch path := absolute(word, dir, r.home); {
		case r.seen[path]:
		case len(r.Named) == maxNamed:
			r.unsure = true
		default:
			r.seen[path], r.Named = true, append(r.Named, path)
		}
	}
}

// absolute does not clean the path, which would undo ".." before the links in front of it are followed.
func absolute(word, dir, home string) string {
	word = strings.ReplaceAll(word, unknown, nearby)
	first, rest := word, ""
	if i := strings.IndexAny(word, "/"+string(filepath.Separator)); i >= 0 {
		first, rest = word[:i], word[i:]
	}
	switch {
	case oneOf(strings.ToLower(first), "~ $env:userprofile %userprofile%"), runtime.GOOS == "windows" && strings.EqualFold(first, "$home"):
		return home + rest
	case len(first) > 1 && first[0] == '~' && first[1] >= 'a' && first[1] <= 'z': // another user's
		return filepath.Join(filepath.Dir(home), first[1:]) + rest
	case runtime.GOOS == "windows" && len(word) > 2 && word[0] == '/' && word[2] == '/': // as Git Bash spells a drive
		return word[1:2] + ":" + word[2:]
	case filepath.IsAbs(word):
		return word
	}
	return dir + string(filepath.Separator) + word
}

// target notes a word that is certainly a file.
func (r *reach) target(word string) {
	if r != nil {
		r.unsure = r.unsure || strings.HasPrefix(word, unknown)
		r.tag(r.Changed, word)
	}
}

// fill notes a file that may get text from the command itself.
func (r *reach) fill(word string) {
	if r != nil {
		r.tag(r.filled, word)
	}
}

func (r *reach) tag(set map[string]bool, word string) {
	if len(word) <= maxPath && len(set) < maxNamed {
		for _, dir := range r.dirs {
			set[absolute(word, dir, r.home)] = true
		}
	}
}

// program notes the folder that a program is run from. The file itself may be a link to one of the system's, as in a venv.
func (r *reach) program(path string) {
	if folder := strings.TrimSuffix(path, base(path)); !isInstalled(path) && len(folder) <= maxPath {
		r.path(folder)
	}
}

// call notes what a program does with its operands. Any other may be given text that is only known when it runs.
func (r *reach) call(program, name string, args []string, pattern []bool) {
	if r == nil {
		return
	}
	r.program(program)
	r.unsure = r.unsure || goesBeyond(name, args)
	r.removes = r.removes || oneOf(name, "rm grm rmdir rimraf mv") || name == "find" && anyOf(args, "-delete") ||
		name == "git" && anyOf(args, "rm mv clean checkout switch stash reset")
	fills := oneOf(name, "tee set-content add-content out-file tee-object") || oneOf(name, "sed gsed perl yq") && hasFlag(args, "i", "in-place")
	changes := fills || oneOf(name, changers) || name == "git" && len(args) > 0 && oneOf(args[0], "clone init worktree")
	for i, arg := range args {
		const outputs = "-o -C --out --output --outdir --out-dir --directory --prefix"
		option, value, _ := strings.Cut(arg, "=")
		switch {
		case pattern[i] && i+1 < len(args): // alone, an unknown word may be a script and its files
		case oneOf(option, outputs) || name == "dd":
			r.target(value)
		case oneOf(name, "find fd"):
			r.unsure = r.unsure || strings.HasPrefix(arg, unknown) && !isCriterion(name, args, i)
		case i > 0 && oneOf(args[i-1], outputs) && !oneOf(name, "grep egrep rg test ["), changes:
			r.target(arg)
		}
		if fills {
			r.fill(arg)
		} else if oneOf(name, "cat tac nl bat head tail sed get-content") {
			r.tag(r.printed, arg)
		}
	}
	switch name {
	case "cd", "pushd", "popd":
		r.move(name, args)
	case "read":
		for _, variable := range skipOptions(args, "-d -p -n -t -u") {
			r.set(variable, r.item())
		}
	}
}

func isCriterion(name string, args []string, i int) bool {
	return name == "find" && i > 0 && oneOf(args[i-1], "-name -iname -path -regex -newer -mtime -size")
}

// mode is that of an absolute path's file, or 0.
func (r *reach) mode(path string) fs.FileMode {
	if !filepath.IsAbs(path) || paths.Foreign(path, r.start) {
		return 0
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Mode()
}
