package danger

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/paths"
)

const (
	usualHome = ".linco"
	// controlVerbs are our commands that change something, for where we cannot tell a call from a mention.
	controlVerbs = "approve deny answer trust mode page init ws-prefix telegram hooks update start stop reload autostart " +
		"remove-account delete-account keep-awake pi --home"
)

// ControlsUs reports whether a command could answer a request or change our settings: by calling this program,
// or by touching its control socket or its files in home. Where the name appears and the rest is unknowable, it does.
func ControlsUs(cmd, home string) bool {
	u := &us{names: []string{"linco-tray", "linco-connect"}, homes: spellings(home, home)}
	if self, err := os.Executable(); err == nil {
		u.names = append(u.names, programName(self))
	}
	u.userHome, _ = os.UserHomeDir()
	u.notice(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(cmd))
	s := scan{us: u}
	s.script(cmd)
	opaque := s.has(unreadable) || s.has(hidesName) || s.has(takesInput)
	return u.found || opaque && u.named
}

// OurState reports whether a path is, or leads to, one of our own files: all that is in home but for
// the logs and each chat's workspace and attachments.
func OurState(path, home string) bool {
	homes := spellings(home, home)
	return slices.ContainsFunc(spellings(path, home), func(parts []string) bool { return inState(parts, homes) })
}

// spellings returns a path's components as written, and with its links resolved as far as it exists.
func spellings(file, home string) [][]string {
	if file == "" {
		return nil
	}
	const longestPath = 4096
	if len(file) > longestPath {
		return [][]string{components(file)}
	}
	return [][]string{components(file), components(paths.RealFrom(file, home))}
}

func inState(parts []string, homes [][]string) bool {
	return slices.ContainsFunc(homes, func(home []string) bool {
		return len(parts) >= len(home) && slices.EqualFunc(parts[:len(home)], home, fits) && isState(parts[len(home):])
	})
}

// fits reports whether a component is the name, or a shell pattern for it.
func fits(part, name string) bool {
	if part == name {
		return true
	}
	ok, _ := path.Match(strings.ReplaceAll(part, unknown, "*"), name)
	return ok && part != unknown && (name[0] != '.' || part[0] == '.')
}

var savedPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{13}_[0-9a-f]{8}_`) })

// IsAttachment reports whether a file has the kind of name that attachments get. Their folder's name is a setting.
func IsAttachment(name string) bool { return savedPrefix().MatchString(name) }

// isState judges a path below our home.
func isState(rel []string) bool {
	if len(rel) > 0 && rel[0] == "logs" {
		return false
	}
	own := paths.InChat(rel)
	return own == nil || !oneOf(own[0], paths.Workspace+" attachments") && (len(own) != 2 || !IsAttachment(own[1]))
}

// us watches a scan for this program. Its methods do nothing on nil.
type us struct {
	names    []string
	homes    [][]string
	userHome string
	dir      string // where the last cd went, if that is known
	named    bool   // our name or home appears somewhere
	found    bool
}

func (u *us) mentioned(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(u.names, func(name string) bool { return strings.Contains(text, name) })
}

func (u *us) notice(text string) {
	if u != nil {
		u.named = u.named || u.mentioned(text) || strings.Contains(text, usualHome) || strings.Contains(text, "LINCO_HOME")
	}
}

func (u *us) isProgram(arg string) bool {
	name, _, _ := strings.Cut(programName(arg), "@") // as in npx linco-connect@latest
	return slices.ContainsFunc(u.names, func(ours string) bool {
		return name == ours || strings.HasPrefix(name, "lin") && fits(name, ours)
	})
}

func (u *us) call(program string, args []string) {
	if u == nil {
		return
	}
	name := programName(program)
	u.found = u.found || u.isProgram(program) && !harmless(args)
	for i, arg := range args {
		// Another program may run it, or give it a new name.
		runs := i+1 < len(args) && (oneOf(args[i+1], controlVerbs) || strings.HasPrefix(args[i+1], "--home="))
		u.found = u.found || (runs || oneOf(name, "cp ln mv install pkill killall taskkill")) && u.isProgram(arg)
	}
	if oneOf(name, "cp ln") && u.named && slices.Contains(args, unknown) {
		u.found = true
	}
	if oneOf(name, "cd pushd") {
		const longestDir = 1024
		target := append(slices.Clip(skipOptions(args, "")), "~")[0]
		u.operand(target)
		if u.dir = u.resolve(target); len(u.dir) > longestDir {
			u.dir = ""
		}
	}
}

// harmless reports whether our arguments ask only to be told something.
func harmless(args []string) bool {
	if len(args) == 0 {
		return false
	}
	switch args[0] {
	case "mode":
		return len(args) == 1
	case "autostart", "hooks":
		return len(args) == 2 && args[1] == "status"
	case "lsp":
		return len(args) == 1 || !oneOf(args[1], controlVerbs) && !strings.Contains(args[1], unknown)
	}
	return oneOf(args[0], "status approvals doctor mcp version help completion --version -v --help -h")
}

// text looks for a call in text that something else may run later.
func (u *us) text(text string) {
	if u == nil || !u.mentioned(text) {
		return
	}
	words := strings.FieldsFunc(text, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\"'`,;&|()[]=", c) })
	for i := 1; i < len(words); i++ {
		u.found = u.found || oneOf(words[i], controlVerbs) && u.isProgram(words[i-1])
	}
}

// code looks at source in another language, where any use of the bare name could be a call.
func (u *us) code(text string) {
	if u == nil {
		return
	}
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\"'`,;()[]{}", c) }) {
		u.found = u.found || u.isProgram(word) || word == "LINCO_HOME"
		u.operand(word)
	}
}

func (u *us) operand(arg string) {
	if u == nil {
		return
	}
	u.text(arg)
	u.found = u.found || u.isState(arg)
	// As in --unix-socket=PATH, @PATH, UNIX-CONNECT:PATH or -f/PATH.
	if i := strings.IndexAny(arg, "/~"); i > 0 && (arg[0] == '-' || strings.ContainsAny(arg[i-1:i], "=@:")) {
		u.found = u.found || u.isState(arg[i:])
	}
}

func (u *us) resolve(file string) string {
	if file == "~" || strings.HasPrefix(file, "~/") {
		return u.userHome + file[1:]
	}
	if u.dir != "" && !path.IsAbs(file) && !filepath.IsAbs(file) {
		return u.dir + "/" + file
	}
	return file
}

func (u *us) isState(file string) bool {
	parts := components(u.resolve(file))
	if len(parts) == 0 {
		return false
	}
	last := parts[len(parts)-1]
	if strings.HasPrefix(last, "linco-") && (strings.HasSuffix(last, ".sock") || slices.Contains(parts, "pipe")) {
		return true
	}
	// The usual name counts under any parent, which covers every spelling of the user's home.
	if i := slices.Index(parts, usualHome); i >= 0 && isState(parts[i+1:]) {
		return true
	}
	// A chat's default workspace lies four folders below our home.
	if rel := strings.Join(parts, "/"); rel == "../session.json" ||
		path.Dir(rel) == "../../../.." && oneOf(last, "config.json settings.json trust.json lsp.json") {
		return true
	}
	return inState(parts, u.homes)
}
