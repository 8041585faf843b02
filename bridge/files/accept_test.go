package files

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/danger"
)

const png = "\x89PNG\r\n\x1a\nrest"

func write(t testing.TB, path, text string) string {
	t.Helper()
	need.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	need.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func spool(t *testing.T, dir, name, mime, text string) channel.Attachment {
	f, err := os.CreateTemp(dir, "")
	need.Must(t, err)
	need.Must(t, f.Close())
	return channel.Attachment{Name: name, MIME: mime, Path: write(t, f.Name(), text), Size: 1}
}

func TestAccept(t *testing.T) {
	tmp, home := t.TempDir(), t.TempDir()
	dir := filepath.Join(home, "claude/sessions/s/inbox")
	a, err := Accept(dir, []channel.Attachment{
		spool(t, tmp, "../../报告.sh", "", "one"), spool(t, tmp, "报告.sh", "", "two"), spool(t, tmp, "fake.png", "image/png", "three"),
		spool(t, tmp, "photo.jpg", "image/jpeg", png), {Name: "doc\n.pdf", URL: "https://x.test/a b?c d"},
	}, channel.Limits{Count: 5, FileBytes: 12, TotalBytes: 23, Blocked: DefaultBlocked})
	need.Must(t, err)
	if len(a.Files) != 3 || len(a.Images) != 1 || a.Images[0].MIME != "image/png" || !strings.HasSuffix(a.Files[0], "_报告.sh") {
		t.Fatalf("%+v", a)
	}
	for i, want := range []string{"one", "two", "three"} {
		got, _ := os.ReadFile(a.Files[i])
		if string(got) != want || filepath.Dir(a.Files[i]) != dir || danger.AppState(a.Files[i], home) {
			t.Errorf("%s holds %q", a.Files[i], got)
		}
	}
	want := "hi\n\nAttached files, saved on this computer:\n- " + strings.Join(a.Files, "\n- ") +
		"\n\nAttached links, not downloaded:\n- doc .pdf: https://x.test/a%20b?c%20d"
	if got := a.Prompt("hi", true); got != want {
		t.Errorf("prompt %q", got)
	}
	if !strings.Contains(a.Prompt("", false), a.Images[0].Path) || (Accepted{}).Prompt("hi", true) != "hi" {
		t.Error("an agent without images is not told of one, or a plain message was changed")
	}
}

func TestRefusalLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	file := func(name, text string) channel.Attachment { return spool(t, tmp, name, "", text) }
	twice := file("a", "1")
	for want, bad := range map[string][]channel.Attachment{
		"at most 3 files":     {file("a", "1"), file("b", "1"), file("c", "1")},
		"limit of 4 bytes":    {file("a", "12345")},
		"limit of 8 bytes":    {file("a", "1234"), file("b", "1234")},
		"is empty":            {file("a", "")},
		".exe files":          {file("a.EXE. ", "1")},
		"not an http":         {{URL: "file:///etc/passwd"}},
		"without its content": {{Name: "a"}},
		"bad base64":          {{Err: errors.New("bad base64")}},
		"Could not save":      {twice, twice},
	} {
		dir := t.TempDir()
		_, err := Accept(dir, append([]channel.Attachment{file("good", "1")}, bad...), channel.Limits{Count: 3, FileBytes: 4, TotalBytes: 8, Blocked: DefaultBlocked})
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("%s: %v, leaving %v", want, err, left)
		}
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("still spooled: %v", left)
	}
}

var blockedNames = []string{
	"a.exe", "a.ExE", "a.exe.", "a.exe . .", "a.exe::$DATA", "a.exe:s.txt", "a.txt:s.exe", "a.exe\x00.txt", "a.e\u200bxe", "a.exe\u200d",
	"a\u202etxt.exe", "a.exe\u00a0", "a.exe\n", ".exe", `C:\d\a.exe`, "a.exe/", "a.desktop", "a.command", "a.ſcr",
	strings.Repeat("长", 200) + ".exe", strings.Repeat("a", maxName-4) + ".exe" + strings.Repeat("b", 30),
}

func TestBlockedExtensions(t *testing.T) {
	for _, name := range blockedNames {
		if blockedExtension(name, DefaultBlocked) == "" {
			t.Errorf("%q passed", name)
		}
	}
	for _, name := range []string{"a.sh", "a.py", "a.js", "exe", "a.exe.txt", "a.exec", "10:30.txt", ""} {
		if ext := blockedExtension(name, append([]string{"", "."}, DefaultBlocked...)); ext != "" {
			t.Errorf("%q refused as %q", name, ext)
		}
	}
	if got := blockedExtension("a.tar.gz", []string{" TAR.GZ"}); got != ".tar.gz" {
		t.Errorf("a list as people write it: %q", got)
	}
}

func FuzzSafeName(f *testing.F) {
	for _, name := range append([]string{"", "..", "CON", "\xff", "می\u200cخواهم.txt"}, blockedNames...) {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		safe := safeName(name)
		if safe == "" || len(safe) > maxName || !utf8.ValidString(safe) || strings.ContainsAny(safe, `/\<>:"|?*`) || trimEnd(safe) != safe ||
			strings.ContainsFunc(safe, func(c rune) bool { return unicode.In(c, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%q became %q", name, safe)
		}
		if strings.EqualFold(filepath.Ext(safe), ".exe") && blockedExtension(name, DefaultBlocked) == "" {
			t.Errorf("%q would be saved as %q", name, safe)
		}
	})
}

func TestPrune(t *testing.T) {
	home := filepath.Join(t.TempDir(), "[home]")
	const day = 24 * time.Hour
	aged := func(dir, name string, age time.Duration) string {
		path := write(t, filepath.Join(home, dir, name), "1234")
		need.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		return path
	}
	all := []string{
		aged("codex/sessions/b/attachments", savedName("a"), 40*day),
		aged("claude/sessions/a/attachments", savedName("b"), 3*day),
		aged("codex/sessions/b/attachments", savedName("c"), 2*day),
		aged("claude/sessions/a/attachments", savedName("new"), 0),
		aged("claude/sessions/a/attachments", "the agent's own.txt", 40*day),
		aged("claude/sessions/a/workspace", savedName("copy"), 40*day),
	}
	for gone, maxBytes := range []int64{0, 8, 1} {
		need.Must(t, Prune(home, "attachments", 30*day, maxBytes))
		left := slices.DeleteFunc(slices.Clone(all), func(path string) bool { _, err := os.Stat(path); return err != nil })
		if !slices.Equal(left, all[gone+1:]) {
			t.Errorf("with %d bytes allowed: %q", maxBytes, left)
		}
	}
}
