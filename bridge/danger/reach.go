package danger

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"linco-tray/bridge/paths"
)

const (
	maxPath  = 4096
	maxNamed = 20_000 // different words, each of which costs its caller a look at the disk
	// nearby stands for a name that is not known, but lies in a folder that has been judged.
	nearby = "*"
	// changers are the programs whose operands are files that they change.
	changers = "rm grm rmdir unlink shred rimraf mv cp ln install rsync scp touch mkdir tee truncate chmod chown chgrp dd tar zip unzip patch " +
		"find fd cd pushd"
)

// Reach returns the absolute paths that a command may name when it runs in dir, with their links unresolved. It follows
// wrappers, cd and the command's own variables. Most words are no files, and come back as harmless paths below dir.
//
// sure is false if the command hides what it runs, or uses a path that only exists at run time.
func Reach(cmd, dir, home string) (named []string, sure bool) {
	r := &reach{home: home, start: dir, shell: shell{dir: dir}, seen: map[string]bool{}, budget: maxCommand}
	s := scan{reach: r}
	s.script(cmd)
	// On Windows, what is not shell is PowerShell, which has had a loose reading.
	unread := s.has(unreadable) && (runtime.GOOS != "windows" || len(cmd) > maxCommand)
	return r.named, !r.unsure && !unread && !s.has(hidesName) && !s.has(takesInput)
}

// reach watches a scan for paths. The methods that a scan calls do nothing on nil.
type reach struct {
	shell
	outer       []shell // as they were before each subshell that is open
	home, start string
	named       []string
	seen        map[string]bool
	budget      int // bytes that variables may still expand to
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
	switch path := r.abs(word); {
	case r.seen[path]:
	case len(r.named) == maxNamed:
		r.unsure = true
	default:
		r.seen[path], r.named = true, append(r.named, path)
	}
}

// abs does not clean the path, which would undo ".." before the links in front of it are followed.
func (r *reach) abs(word string) string {
	word = strings.ReplaceAll(word, unknown, nearby)
	first, rest := word, ""
	if i := strings.IndexAny(word, "/"+string(filepath.Separator)); i >= 0 {
		first, rest = word[:i], word[i:]
	}
	switch {
	case oneOf(strings.ToLower(first), "~ $env:userprofile %userprofile%"), runtime.GOOS == "windows" && strings.EqualFold(first, "$home"):
		return r.home + rest
	case len(first) > 1 && first[0] == '~' && first[1] >= 'a' && first[1] <= 'z': // another user's
		return filepath.Join(filepath.Dir(r.home), first[1:]) + rest
	case runtime.GOOS == "windows" && len(word) > 2 && word[0] == '/' && word[2] == '/': // as Git Bash spells a drive
		return word[1:2] + ":" + word[2:]
	case filepath.IsAbs(word):
		return word
	}
	return r.dir + string(filepath.Separator) + word
}

// target notes a word that is certainly a file.
func (r *reach) target(word string) {
	if r != nil {
		r.unsure = r.unsure || strings.HasPrefix(word, unknown)
	}
}

// call notes what a program does with its operands. Any other may be given text that is only known when it runs.
func (r *reach) call(name string, args []string) {
	if r == nil {
		return
	}
	changes := oneOf(name, changers) || oneOf(name, "sed perl") && hasFlag(args, "i", "in-place")
	for i, arg := range args {
		const outputs = "-o -C --out --output --outdir --out-dir --directory --prefix"
		option, value, _ := strings.Cut(arg, "=")
		switch {
		case oneOf(option, outputs) || name == "dd":
			r.target(value)
		case i > 0 && oneOf(args[i-1], outputs) && !oneOf(name, "grep egrep rg test ["), changes && !isCriterion(name, args, i):
			r.target(arg)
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

// move follows cd.
func (r *reach) move(name string, args []string) {
	to := "~"
	if rest := skipOptions(args, ""); len(rest) > 0 {
		to = rest[0]
	}
	if name == "popd" || slices.Contains(args, "-") {
		r.unsure = r.unsure || r.previous == ""
		if r.previous != "" {
			r.dir, r.previous = r.previous, r.dir
		}
		return
	}
	// A cd that fails leaves the shell where it was. A folder that was named before may have been made by now.
	dir := r.abs(to)
	arrives := r.mode(dir).IsDir() || r.seen[dir] || strings.ContainsAny(to, nearby+unknown)
	r.path(to)
	if arrives && len(dir) <= maxPath {
		r.dir, r.previous = filepath.Clean(dir), r.dir
	}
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
