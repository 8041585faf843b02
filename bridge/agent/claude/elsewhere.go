package claude

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

// openElsewhere reports whether a running Claude Code other than ours has the conversation open.
// Claude Code itself lets two processes write to one transcript.
func (c *claude) openElsewhere(id string, ours int) bool {
	return slices.ContainsFunc(processes(c.configDir(), id), func(p gjson.Result) bool { return int(p.Get("pid").Int()) != ours })
}

// processes returns the status of each running Claude Code that has the conversation open.
func processes(configDir, id string) (found []gjson.Result) {
	dir := filepath.Join(configDir, "sessions")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		text, _ := readFile(dir, entry.Name())
		status := gjson.Parse(text)
		if pid := int(status.Get("pid").Int()); status.Get("sessionId").Str == id && pid > 0 && running(pid) {
			found = append(found, status)
		}
	}
	return found
}

func running(pid int) bool {
	p, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = p.Release() }()
	// On Windows, finding it is the test.
	return runtime.GOOS == "windows" || p.Signal(syscall.Signal(0)) == nil
}

// continuedSince reports whether the conversation has a message from after the given time.
func (c *claude) continuedSince(dir, id string, since time.Time) bool {
	t, err := c.openTranscript(dir, id)
	if err != nil {
		return false
	}
	defer t.close()
	for r := range t.backward(max(0, t.size-summaryBytes)) {
		if r.kind == prompt || r.kind == response {
			return r.time().After(since) && !r.time().After(time.Now()) // one from the future would be new for ever
		}
	}
	return false
}
