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
	controlVerbs = "allowed approve deny answer trust mode page init ws-prefix pair unpair allow-group --token hooks update start stop reload autostart " +
		"remove-account delete-account keep-awake pi --home"
)

// ControlsApp reports whether a command could answer a request or change our settings: by calling this program,
// or by touching its control socket or its files in home. Where the name appears and the rest is unknowable, it does.
func ControlsApp(cmd, home string) bool {
	g := &appGuard{names: []string{"linco-tray", "linco-connect"}, homes: pathForms(home, home)}
	if self, err := os.Executable(); err == nil {
		g.names = append(g.names, programName(self))
	}
	g.userHome, _ = os.UserHomeDir()
	g.notice(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(cmd))
	s := scan{app: g}
	s.script(cmd)
	opaque := s.has(unreadable) || s.has(hidesName) || s.has(takesInput)
	return g.found || opaque && g.named
}

// AppState reports whether a path is, or leads to, one of our own files: all that is in home but for
// the logs and each chat's workspace and attachments.
func AppState(path, home string) bool {
	homes := pathForms(home, home)
	return slices.ContainsFunc(pathForms(path, home), func(parts []string) bool { return inState(parts, homes) })
}

// pathForms returns a path's components as written, and with its links resolved as far as it exists.
func pathForms(file, home string) [][]string {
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
	return own == nil || !oneOf(own[0], paths.Workspace+" "+paths.Temp+" attachments") && (len(own) != 2 || !IsAttachment(own[1]))
}

// appGuard watches a scan for this program. Its methods do nothing on nil.
type appGuard struct {
	names    []string
	homes    [][]string
	userHome string
	dir      string // where the last cd went, if that is known
	named    bool   // our name or home appears somewhere
	found    bool
}

func (g *appGuard) mentioned(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(g.names, func(name string) bool { return strings.Contains(text, name) })
}

func (g *appGuard) notice(text string) {
	if g != nil {
		g.named = g.named || g.mentioned(text) || strings.Contains(text, usualHome) || strings.Contains(text, "LINCO_HOME")
	}
}

func (g *appGuard) isProgram(arg string) bool {
	name, _, _ := strings.Cut(programName(arg), "@") // as in npx linco-connect@latest
	return slices.ContainsFunc(g.names, func(ours string) bool {
		return name == ours || strings.HasPrefix(name, "lin") && fits(name, ours)
	})
}

func (g *appGuard) call(program string, args []string) {
	if g == nil {
		return
	}
	name := programName(program)
	g.found = g.found || g.isProgram(program) && !harmless(args)
	for i, arg := range args {
		// Another program may run it, or give it a new name.
		runs := i+1 < len(args) && (oneOf(args[i+1], controlVerbs) || strings.HasPrefix(args[i+1], "--home="))
		g.found = g.found || (runs || oneOf(name, "cp ln mv install pkill killall taskkill")) && g.isProgram(arg)
	}
	if oneOf(name, "cp ln") && g.named && slices.Contains(args, unknown) {
		g.found = true
	}
	if oneOf(name, "cd pushd") {
		const longestDir = 1024
		target := append(slices.Clip(skipOptions(args, "")), "~")[0]
		g.operand(target)
		if g.dir = g.resolve(target); len(g.dir) > longestDir {
			g.dir = ""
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
func (g *appGuard) text(text string) {
	if g == nil || !g.mentioned(text) {
		return
	}
	words := strings.FieldsFunc(text, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\"'`,;&|()[]=", c) })
	for i := 1; i < len(words); i++ {
		g.found = g.found || oneOf(words[i], controlVerbs) && g.isProgram(words[i-1])
	}
}

// code looks at source in another language, where any use of the bare name could be a call.
func (g *appGuard) code(text string) {
	if g == nil {
		return
	}
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\"'`,;()[]{}", c) }) {
		g.found = g.found || g.isProgram(word) || word == "LINCO_HOME"
		g.operand(word)
	}
}

func (g *appGuard) operand(arg string) {
	if g == nil {
		return
	}
	g.text(arg)
	g.found = g.found || g.isState(arg)
	// As in --unix-socket=PATH, @PATH, UNIX-CONNECT:PATH or -f/PATH.
	if i := strings.IndexAny(arg, "/~"); i > 0 && (arg[0] == '-' || strings.ContainsAny(arg[i-1:i], "=@:")) {
		g.found = g.found || g.isState(arg[i:])
	}
}

func (g *appGuard) resolve(file string) string {
	if file == "~" || strings.HasPrefix(file, "~/") {
		return g.userHome + file[1:]
	}
	if g.dir != "" && !path.IsAbs(file) && !filepath.IsAbs(file) {
		return g.dir + "/" + file
	}
	return file
}

func (g *appGuard) isState(file string) bool {
	parts := components(g.resolve(file))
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
	return inState(parts, g.homes)
}
