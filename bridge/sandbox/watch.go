package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// setAside follows the name of a file that a Watch has renamed.
const setAside = ".blocked-"

// Watch covers Rules.Absent. A mount there would leave an empty file in the project, so a command can create one.
// Watch then renames it, before git or an agent reads it, and tells the chat.
type Watch struct {
	Host agent.Host

	mu     sync.Mutex
	before map[string]string // each path, with its target if it is a link
}

// Begin is called before a confined command runs.
func (w *Watch) Begin(absent []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.before == nil {
		w.before = map[string]string{}
	}
	for _, path := range absent {
		if _, known := w.before[path]; !known {
			w.before[path], _ = os.Readlink(path)
		}
	}
}

// Appeared adds settings that are known to be new, whose names could not be listed beforehand.
func (w *Watch) Appeared(settings []string) {
	w.Begin(settings)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, path := range settings {
		w.before[path] = "" // also if it is a link
	}
}

// Forget stops watching the settings that hold one of the files, whose change a person has approved.
func (w *Watch) Forget(files []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.before, func(path, _ string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return paths.Inside(file, path) })
	})
}

// Check renames what has appeared, and returns what it told the chat. With last, it stops watching.
func (w *Watch) Check(last bool) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(w.before)) {
		target, _ := os.Readlink(path)
		if missingOrEmpty(path) || target != "" && target == w.before[path] {
			continue
		}
		aside := fmt.Sprint(path, setAside, time.Now().UnixMilli())
		if err := os.Rename(path, aside); err != nil {
			lines = append(lines, fmt.Sprintf("%s appeared while a confined command ran, and could not be set aside: %v. Look at it before you use git or an agent there.", path, err))
			continue
		}
		lines = append(lines, fmt.Sprintf("%s appeared while a confined command ran. Git or an agent could run what it says, so it is now %s.", path, filepath.Base(aside)))
	}
	if last {
		clear(w.before)
	}
	text := strings.Join(lines, "\n")
	if text != "" {
		w.Host.Emit(event.Notice{Text: text})
	}
	return text
}

// tempLife is how long a chat's temporary files outlast its last session.
const tempLife = 7 * 24 * time.Hour

// renewTemp makes a chat's temporary folder, and removes those of the chats beside it that have long been quiet.
func renewTemp(temp string) error {
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return err
	}
	err := os.Chtimes(temp, time.Now(), time.Now())
	if chats := filepath.Dir(filepath.Dir(temp)); filepath.Base(chats) == paths.Sessions {
		go func() {
			for _, chat := range matches(chats, "*") {
				old := filepath.Join(chat, paths.Temp)
				if info, err := os.Lstat(old); err == nil && time.Since(info.ModTime()) > tempLife {
					_ = os.RemoveAll(old) // the next session tries again
				}
			}
		}()
	}
	return err
}
