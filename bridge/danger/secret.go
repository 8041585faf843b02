package danger

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/paths"
)

// maxNesting is how deep a tool's arguments are searched for files.
const maxNesting = 8

// Secrets finds the files of credentials, and linco-tray's own, in what an agent does. It goes by names, never by content.
type Secrets struct {
	Dir, Home string   // what relative paths and ~ stand for
	Own       []string // linco-tray's folders
}

// Use is what a command or a tool does with such files.
type Use struct {
	Files []string
	// Quotes is set if the command or the arguments may themselves hold a part of those files.
	Quotes bool
}

// File reports whether a path is such a file, or leads to one.
func (s Secrets) File(path string) bool {
	if path == "" || len(path) > maxPath {
		return false
	}
	real := paths.RealFrom(absolute(path, s.Dir, s.Home), s.Dir)
	return Path(path) != "" || Path(real) != "" || slices.ContainsFunc(s.Own, func(home string) bool { return AppState(real, home) })
}

// Command judges a shell command. It quotes the files that it writes text into.
func (s Secrets) Command(cmd string) (u Use) {
	named := Names(cmd, s.Dir, s.Home)
	for _, path := range named.Paths {
		if s.File(path) || credentials(path, true) != "" {
			u.Files, u.Quotes = append(u.Files, path), u.Quotes || named.filled[path] || named.filled[unknown]
		} else if named.printed[path] || named.printed[unknown] {
			u.Files = append(u.Files, s.matches(path)...)
		}
	}
	return u
}

// matches returns the files of credentials that a pattern such as config/* stands for.
func (s Secrets) matches(path string) (files []string) {
	folder, pattern := filepath.Split(path)
	if !strings.ContainsAny(pattern, "*?[") || paths.Foreign(folder, s.Dir) {
		return nil
	}
	entries, _ := os.ReadDir(folder) // what cannot be listed matches nothing
	for _, entry := range entries {
		name := entry.Name()
		if ok, _ := filepath.Match(pattern, name); ok && (name[0] != '.' || pattern[0] == '.') && Path(folder+name) != "" {
			files = append(files, folder+name)
		}
	}
	return files
}

// Input judges what an agent shows of a tool step: its arguments as JSON, a command, or the name of a file.
func (s Secrets) Input(input string) Use {
	if u, ok := s.Arguments(input); ok {
		return u
	}
	u := s.Command(input)
	s.patch(&u, input)
	line, _, _ := strings.Cut(input, "\n")
	word, _, _ := strings.Cut(line, " ")
	if len(u.Files) == 0 && !s.add(&u, word) && filepath.IsAbs(line) {
		s.add(&u, line)
	}
	return u
}

// Arguments judges a tool's arguments, and reports whether they are a JSON object. Any text beside such a file may quote it.
func (s Secrets) Arguments(text string) (u Use, ok bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !gjson.Valid(text) {
		return u, false
	}
	var named, other bool
	var walk func(key string, value gjson.Result, depth int)
	walk = func(key string, value gjson.Result, depth int) {
		switch {
		case value.Type == gjson.JSON && depth < maxNesting:
			value.ForEach(func(k, v gjson.Result) bool {
				if value.IsObject() {
					key = strings.ToLower(k.Str)
				}
				walk(key, v, depth+1)
				return true
			})
		case value.Type != gjson.String:
		case oneOf(key, "command cmd"):
			c := s.Command(value.Str)
			u.Files, u.Quotes, other = append(u.Files, c.Files...), u.Quotes || c.Quotes, true
			s.patch(&u, value.Str)
		case strings.Contains(key, "path") || strings.Contains(key, "file") || oneOf(key, "uri glob include"):
			named = s.add(&u, value.Str) || named
		default:
			other = true
			s.patch(&u, value.Str)
		}
	}
	walk("", gjson.Parse(text), 0)
	u.Quotes = u.Quotes || named && other
	return u, true
}

func (s Secrets) add(u *Use, path string) bool {
	secret := s.File(path)
	if secret {
		u.Files = append(u.Files, path)
	}
	return secret
}

// patch looks at headings such as "*** Update File: .env".
func (s Secrets) patch(u *Use, text string) {
	for line := range strings.Lines(text) {
		if heading, path, _ := strings.Cut(strings.TrimSpace(line), ": "); strings.HasPrefix(heading, "*** ") && s.add(u, path) {
			u.Quotes = true
		}
	}
}

// Excerpted returns the file of credentials that a tool's output names as the source of some of its lines,
// the way that searches, diffs and head do, or "".
func Excerpted(output string) string {
	before := ""
	for line := range strings.Lines(output) {
		line = uncoloured(strings.TrimRight(line, "\r\n"))
		name := source(line)
		// On a terminal, ripgrep puts the name above the lines, which begin "12:" or, around a match, "11-".
		rest := strings.TrimLeft(line, "0123456789")
		numbered := rest != line && strings.IndexAny(rest, ":-") == 0 && strings.IndexAny(rest, "01") != 1 // not a date or a time
		if name == "" && numbered && strings.LastIndexByte(before, ':') < len("C:") {
			name = source(before + ":")
		}
		if name != "" {
			return name
		}
		before = line
	}
	return ""
}

func uncoloured(line string) string {
	if !strings.Contains(line, "\x1b[") {
		return line
	}
	pieces := strings.Split(line, "\x1b[")
	for i := 1; i < len(pieces); i++ {
		rest := strings.TrimLeft(pieces[i], "0123456789;")
		pieces[i] = rest[min(1, len(rest)):]
	}
	return strings.Join(pieces, "")
}

func source(line string) string {
	if len(line) > len("C:") && line[1] == ':' && (line[2] == '\\' || line[2] == '/') {
		line = "/" + line[3:]
	}
	name, text, found := strings.Cut(line, ":")
	// With a space, it may be the start of a sentence.
	found = found && (!strings.Contains(name, " ") || strings.HasPrefix(name, "/") ||
		strings.ContainsAny(name, `/\`) && !strings.HasPrefix(text, " "))
	if file, _, ok := strings.Cut(text, ":"); ok && !strings.ContainsAny(name, ". ") && !strings.Contains(file, " ") && !isSecret(name) && strings.Trim(name, "0123456789") != "" {
		name = file // git grep puts the revision first
	}
	for _, heading := range []string{"File: ", "+++ ", "--- ", "==> "} {
		if rest, ok := strings.CutPrefix(line, heading); ok {
			name, _, _ = strings.Cut(rest, "\t")
			name, found = strings.TrimSuffix(strings.TrimSuffix(name, " <=="), " ---"), true
		}
	}
	if !found || !isSecret(name) {
		return ""
	}
	return name
}

func isSecret(name string) bool { return len(name) <= maxPath && Path(name) != "" }

// Withheld is what a chat is shown in place of a result that may quote the file.
func Withheld(file string) string {
	return "The result is not shown, because it could give away what " + filepath.Base(file) + " holds."
}
