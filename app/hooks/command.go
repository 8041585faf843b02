package hooks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
)

// Verb is the hook's command. It also tells our entries from the user's own.
const Verb = "terminal-hook"

// Limits of Options.Wait.
const (
	DefaultWait = 20 * time.Second
	MinWait     = time.Second
	MaxWait     = 10 * time.Minute
)

// Options are the user's choices, which the hook's command line holds.
type Options struct {
	Chat string        // a paired chat that is asked too
	Wait time.Duration // how long an agent's own dialog may be held back
}

// Flags adds the options to a command line.
func (o *Options) Flags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Chat, "chat", "", "also ask in this paired `chat`, or in the only one with its chat app's name")
	flags.DurationVar(&o.Wait, "wait", DefaultWait, "how long a dialog that cannot be shown meanwhile, such as Codex's, waits for an answer from elsewhere")
}

// Command is an installed hook's command line.
type Command struct {
	Program string
	Home    string // empty for the usual one
	Options
}

// Program is the path for a hook to run. It is the one that we were started by, where a package manager's link
// outlives the versioned folder that it leads to.
func Program() (string, error) {
	exe, err := os.Executable()
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(os.Args[0]); err == nil && paths.SameFile(path, exe) {
		return filepath.Abs(path)
	}
	return exe, nil
}

// handler is one entry of an agent's hooks.
type handler struct {
	Type          string   `json:"type"`
	Command       string   `json:"command"`
	Args          []string `json:"args,omitempty"`
	Timeout       int      `json:"timeout"` // seconds
	StatusMessage string   `json:"statusMessage,omitempty"`
}

func (a Agent) handler(c Command, event string, windows bool) (handler, error) {
	words := []string{c.Program, Verb, a.Name}
	if c.Home != "" {
		words = append(words, "--home", c.Home)
	}
	if c.Chat != "" {
		words = append(words, "--chat", c.Chat)
	}
	if c.Wait != DefaultWait {
		words = append(words, "--wait", c.Wait.String())
	}
	for _, word := range words {
		if !utf8.ValidString(word) || strings.ContainsFunc(word, unicode.IsControl) {
			return handler{}, fmt.Errorf("A hook cannot hold %q, which is not plain text. Give it another name.", word)
		}
	}
	h := handler{Type: "command", Command: join(words, windows), Timeout: 10}
	if windows && a.takesArgs { // its shell there may be Bash or PowerShell
		h.Command, h.Args = words[0], words[1:]
	}
	switch {
	case event == sessionEnd:
		h.Timeout = 3 // Codex warns of more
	case event == permissionRequest && !a.HoldsDialog:
		h.Timeout = 24 * 60 * 60 // its dialog is there meanwhile
	case event == permissionRequest:
		h.Timeout, h.StatusMessage = int(c.Wait.Seconds())+10, "Answer in linco-tray, or here after "+c.Wait.String()
	}
	return h, nil
}

// powerShellQuotes all end a quoted word there.
const powerShellQuotes = "'‘’‚‛"

// join makes a command for PowerShell, or else one that POSIX shells and fish all read alike.
func join(words []string, powerShell bool) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
			quoted[i] = word
			continue
		}
		var b strings.Builder
		for _, c := range word {
			switch {
			case powerShell && strings.ContainsRune(powerShellQuotes, c):
				b.WriteString(string(c) + string(c))
			case !powerShell && (c == '\'' || c == '\\'):
				b.WriteString(`'\` + string(c) + `'`)
			default:
				b.WriteRune(c)
			}
		}
		quoted[i] = "'" + b.String() + "'"
	}
	if powerShell {
		return "& " + strings.Join(quoted, " ")
	}
	return strings.Join(quoted, " ")
}

// split undoes join. The shell parser does not know PowerShell, where a quoted word doubles its quotes.
func split(command string) (words []string) {
	command, powerShell := strings.CutPrefix(command, "& ")
	if !powerShell {
		if commands, _ := danger.Simple(command); len(commands) > 0 {
			return commands[0]
		}
		return nil
	}
	const quote, other = "[" + powerShellQuotes + "]", "[^" + powerShellQuotes + "]"
	doubled := regexp.MustCompile(quote + "(" + quote + ")")
	for _, word := range regexp.MustCompile("'((?:"+other+"|"+quote+"{2})*)'|(\\S+)").FindAllStringSubmatch(command, -1) {
		words = append(words, doubled.ReplaceAllString(word[1], "$1")+word[2])
	}
	return words
}

// ours reads an entry, if it is our hook.
func ours(entry gjson.Result) (c Command, ok bool) {
	words := split(entry.Get("command").Str)
	if args := entry.Get("args"); args.IsArray() {
		words = []string{entry.Get("command").Str}
		for _, arg := range args.Array() {
			words = append(words, arg.Str)
		}
	}
	if len(words) < 3 || words[1] != Verb {
		return c, false
	}
	c.Program = words[0]
	flags := pflag.NewFlagSet(Verb, pflag.ContinueOnError)
	flags.Usage = func() {}
	flags.StringVar(&c.Home, "home", "", "")
	c.Flags(flags)
	_ = flags.Parse(words[3:]) // it is ours even if someone has spoilt it
	return c, true
}
