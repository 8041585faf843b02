package files

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxArgument is above any system's longest path.
const maxArgument = 32 << 10

var (
	position     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(:\d+(:\d+|-\d+)?|#L\d+(C\d+)?(-L?\d+(C\d+)?)?)$`) })
	slashedDrive = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/([A-Za-z]):?/`) })
)

// readings returns the paths that an argument may mean, the most literal first: a file may really be called "a:1".
func readings(arg, userHome string, windows bool) []string {
	arg = strings.TrimSpace(arg)
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"<", ">"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		if inner, ok := strings.CutPrefix(arg, pair[0]); ok && strings.HasSuffix(inner, pair[1]) {
			arg = strings.TrimSuffix(inner, pair[1])
			break
		}
	}
	const scheme = "file://"
	isURL := len(arg) >= len(scheme) && strings.EqualFold(arg[:len(scheme)], scheme)
	if isURL {
		arg = arg[len(scheme):]
		if strings.HasPrefix(arg, "localhost/") {
			arg = strings.TrimPrefix(arg, "localhost")
		}
		if windows && strings.IndexByte(arg, ':') == 1 {
			arg = "/" + arg
		}
		if !strings.HasPrefix(arg, "/") { // another computer's
			return nil
		}
	}
	forms := []string{arg}
	if decoded, err := url.PathUnescape(arg); err == nil {
		forms = append(forms, decoded)
	}
	if isURL {
		slices.Reverse(forms)
	}
	var paths []string
	for _, form := range forms {
		if windows {
			form = slashedDrive().ReplaceAllString(form, "$1:/")
		}
		if userHome != "" && (strings.HasPrefix(form, "~/") || windows && strings.HasPrefix(form, `~\`)) {
			form = userHome + form[1:]
		}
		for _, path := range []string{form, position().ReplaceAllString(form, "")} {
			if path != "" && !strings.Contains(path, "\x00") && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// getCommand returns the message that fetches the file at an absolute path.
func getCommand(path string) string {
	if strings.ContainsAny(path, "\r\n") {
		return "/get " + (&url.URL{Scheme: "file", Path: path}).String()
	}
	if path != strings.TrimSpace(path) {
		return `/get "` + path + `"`
	}
	return "/get " + path
}
