package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Windows runs a batch file through cmd.exe, which reads its arguments as commands. This file keeps them text.

func isBatch(file string) bool {
	ext := strings.ToLower(filepath.Ext(file))
	return ext == ".cmd" || ext == ".bat"
}

// npmShimCall matches the last line of npm's shims: "%_prog%" where it is a script, then the target and the arguments.
var npmShimCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^|"%_prog%") *"%dp0%\\([^"%]+)" +%\*\s*\z`)
})

// bypassShim returns the program behind one of npm's .cmd shims, so that cmd.exe is not involved at all.
func (r *Runner) bypassShim(file string, args, dirs []string) (string, []string) {
	if !isBatch(file) {
		return file, args
	}
	text, _ := os.ReadFile(file)
	call := npmShimCall().FindStringSubmatch(string(text))
	if call == nil {
		return file, args
	}
	dir := filepath.Dir(file)
	target := filepath.Join(dir, strings.ReplaceAll(call[2], `\`, "/"))
	if call[1] == "" && strings.EqualFold(filepath.Ext(target), ".exe") {
		return target, args
	}
	if call[1] != "" && strings.Contains(string(text), `SET "_prog=node"`) {
		if node, err := r.find("node", append([]string{dir}, dirs...)); err == nil {
			return node, append([]string{target}, args...)
		}
	}
	return file, args
}

// batchLine returns the command line on which cmd.exe runs a batch file with literal arguments.
func batchLine(file string, args []string) (string, error) {
	var line strings.Builder
	line.WriteString(`cmd.exe /d /e:on /v:off /s /c "`)
	for i, arg := range append([]string{file}, args...) {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", fmt.Errorf("%s is a batch file, which cannot be given a line break; set the program to its .exe instead", file)
		}
		if i > 0 {
			line.WriteByte(' ')
		}
		line.WriteByte('"')
		slashes := 0 // the program at the far end halves those that stand before a quote
		for _, c := range []byte(arg) {
			switch c {
			case '"': // doubled, so that cmd.exe never sees the quoted text end
				line.WriteString(strings.Repeat(`\`, slashes) + `""`)
			case '%': // has no escape here, but an empty expansion after it keeps it from opening a name
				line.WriteString(`%%cd:~,%`)
			default:
				line.WriteByte(c)
			}
			if slashes++; c != '\\' {
				slashes = 0
			}
		}
		line.WriteString(strings.Repeat(`\`, slashes) + `"`)
	}
	return line.String() + `"`, nil
}
