package autostart

import (
	"html"
	"strings"
)

// desktopEntry follows the Desktop Entry Specification.
func desktopEntry(argv []string) string {
	// GLib looks for the program before it turns %% back into %, and the specification forbids = in its path.
	// So a fixed script runs such a program, which it gets as an argument.
	if strings.ContainsAny(argv[0], "%=") {
		argv = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, argv...)
	}
	// Two layers at once: a backslash for the quoted argument, and each backslash doubled for the string value.
	escape := strings.NewReplacer(`"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `\`, `\\\\`, `%`, `%%`)
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = `"` + escape.Replace(arg) + `"`
	}
	return "[Desktop Entry]\nType=Application\nName=Linco Tray\nComment=Connect your chats to the coding agents on this computer\n" +
		"Icon=" + name + "\nTerminal=false\nExec=" + strings.Join(words, " ") + "\n"
}

// switchedOff recognises the keys with which a desktop's own settings disable an entry.
func switchedOff(entry string) bool {
	for line := range strings.Lines(entry) {
		switch strings.Join(strings.Fields(line), "") {
		case "Hidden=true", "X-GNOME-Autostart-enabled=false":
			return true
		}
	}
	return false
}

// launchAgent is a launchd property list. It has no KeepAlive, so that Quit means quit.
func launchAgent(argv []string) string {
	var b strings.Builder
	b.WriteString(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>` + name + `</string>
	<key>RunAtLoad</key><true/>
	<key>LimitLoadToSessionType</key><string>Aqua</string>
	<key>ProcessType</key><string>Interactive</string>
	<key>AbandonProcessGroup</key><true/>
	<key>ProgramArguments</key>
	<array>
`)
	for _, arg := range argv {
		b.WriteString("\t\t<string>" + html.EscapeString(arg) + "</string>\n")
	}
	b.WriteString("\t</array>\n</dict>\n</plist>\n")
	return b.String()
}
