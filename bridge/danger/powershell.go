package danger

import (
	"slices"
	"strings"
)

// windowsScript reads PowerShell or cmd source loosely, as words and separators.
func (s *scan) windowsScript(text string) {
	var args []string
	var word strings.Builder
	var quote rune
	var redirects bool
	endWord := func() {
		if word.Len() > 0 {
			s.app.notice(word.String())
			if redirects {
				s.names.fill(word.String())
			}
			args, redirects = append(args, word.String()), false
			word.Reset()
		}
	}
	endCall := func() {
		endWord()
		if len(args) > 2 && args[1] == "=" {
			args = args[2:]
		}
		s.call(args, input{})
		args = nil
	}
	for _, c := range text {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			quote = c
		case c == '^' || c == '`': // the two shells' escapes
		case strings.ContainsRune(" \t\r<>", c):
			endWord()
			redirects = redirects || c == '>'
		case strings.ContainsRune(";|&\n(){}", c):
			endCall()
		default:
			word.WriteRune(c)
		}
	}
	endCall()
}

// windowsShell judges a call of PowerShell or cmd, and reports whether it was one.
func (s *scan) windowsShell(name string, args []string, in input) bool {
	if !oneOf(name, "powershell pwsh cmd") {
		return false
	}
	for len(args) > 0 && strings.IndexAny(args[0], "-/") == 0 {
		option := strings.ToLower(strings.TrimLeft(args[0], "-/"))
		args = args[1:]
		shortens := func(full string) bool { return option != "" && strings.HasPrefix(full, option) }
		switch {
		case option == "k" || option == "" || option == "noexit":
			s.add(takesInput)
		case name == "cmd":
		case shortens("encodedcommand") || option == "ec":
			s.add(hidesName)
			return true
		case shortens("file"):
			s.operands(args)
			return true
		case shortens("version") || shortens("help"):
			return true
		case len(args) > 0 && (shortens("executionpolicy") || shortens("windowstyle") || option == "ep"):
			args = args[1:]
		}
		if shortens("command") && len(args) > 0 && args[0] != "-" {
			break
		}
	}
	if len(args) == 0 {
		s.readsInput(in, s.windowsScript)
	}
	s.windowsScript(strings.Join(args, " "))
	return true
}

// windowsEffects judges what a Windows command does by itself.
func (s *scan) windowsEffects(name string, args []string) {
	switch name {
	case "remove-item", "ri", "del", "erase", "rd", "rmdir":
		s.addIf(slices.ContainsFunc(args, func(arg string) bool {
			arg, _, _ = strings.Cut(strings.ToLower(arg), ":")
			return len(arg) > 1 && strings.HasPrefix("-recurse", arg) || oneOf(arg, "/s //s /s/q /q/s")
		}), deletes)
	case "robocopy":
		s.addIf(anyOf(args, "/mir /purge"), deletes)
	case "format":
		s.addIf(slices.ContainsFunc(args, func(arg string) bool { return len(arg) == 2 && arg[1] == ':' }), writesDisk)
	case "diskpart", "format-volume", "clear-disk", "initialize-disk", "remove-partition":
		s.add(writesDisk)
	case "iex", "invoke-expression":
		s.add(hidesName)
	case "start-process", "saps", "start":
		s.addIf(anyOf(args, "runas"), elevates)
	case "stop-computer", "restart-computer":
		s.add(haltsSystem)
	case "set-executionpolicy", "set-mppreference", "add-mppreference", "bcdedit":
		s.add(altersOS)
	case "reg", "vssadmin", "schtasks":
		s.addIf(anyOf(args, "add delete import /create /delete"), altersOS)
	case "icacls":
		s.addIf(slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "everyone:") }), opensUp)
	case ".downloadstring", ".downloadfile":
		s.downloads = true
	}
}
