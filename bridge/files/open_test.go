//go:build unix

package files

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func roots(t testing.TB) Roots {
	top, err := filepath.EvalSymlinks(t.TempDir())
	need.Must(t, err)
	home := top + "/me"
	chat := home + "/.linco/claude/sessions/s"
	r := Roots{Project: home + "/shop", Runtime: chat, Attachments: chat + "/attachments", LincoHome: home + "/.linco", UserHome: home}
	write(t, r.Project+"/a.txt", "a")
	return r
}

func content(t *testing.T, o *Opened) string {
	defer o.Close()
	data, err := io.ReadAll(io.NewSectionReader(o.Content, 0, o.Size))
	need.Must(t, err)
	return string(data)
}

func TestArgumentForms(t *testing.T) {
	r := roots(t)
	for _, path := range []string{r.Project + "/d/b c.md", r.Project + "/a.txt:7", r.Project + "/5%20.txt", r.Runtime + "/run.txt",
		r.Attachments + "/in.txt", r.Attachments + "/a.txt", r.Project + "/line\nbreak", r.Project + "/space "} {
		write(t, path, filepath.Base(path))
	}
	for want, args := range map[string][]string{
		"a":       {"a.txt", " ./a.txt ", "a.txt:3", "a.txt:3:4", "a.txt#L3-L4", "~/shop/a.txt", "FILE://localhost" + r.Project + "/a.txt"},
		"b c.md":  {"d/b c.md", `"d/b c.md"`, "'d/b c.md:1'", "<d/b c.md>", "“d/b c.md”", "file://" + r.Project + "/d/b%20c.md", "d/b%20c.md"},
		"a.txt:7": {"a.txt:7"}, "5%20.txt": {"5%20.txt"}, "run.txt": {"run.txt"}, "in.txt": {"in.txt"},
		"line\nbreak": {"line%0Abreak"}, "space ": {`"space "`},
	} {
		for _, arg := range args {
			o, err := r.Open(arg)
			need.Must(t, err)
			again, err := r.Open(strings.TrimPrefix(o.Command, "/get "))
			need.Must(t, err)
			if got := content(t, o); got != want || content(t, again) != want {
				t.Errorf("%q gave %q", arg, got)
			}
		}
	}
	for _, arg := range []string{"/c/dir/f", "/c:/dir/f", "file:///c:/dir/f", "file://c:/dir/f", "c:/dir/f:12"} {
		if got := readings(arg, "", true); !slices.Contains(got, "c:/dir/f") {
			t.Errorf("on Windows %q means %q", arg, got)
		}
	}
}

func TestAnAttachmentIsFoundByTheNameThatItWasSentUnder(t *testing.T) {
	r := roots(t)
	write(t, r.Attachments+"/1700000000000_0123abcd_my_plan_.md", "earlier")
	write(t, r.Attachments+"/1700000000001_0123abcd_my_plan_.md", "later")
	o, err := r.Open("my_plan?.md")
	need.Must(t, err)
	need.Equal(t, content(t, o), "later")
	for _, other := range []string{"plan?.md", "docs/my_plan?.md"} {
		if _, err := r.Open(other); err == nil {
			t.Errorf("%s was found", other)
		}
	}
}

func TestClasses(t *testing.T) {
	r := roots(t)
	home := r.UserHome
	r.Own = []string{r.Project + "/linco.json"}
	config := write(t, r.LincoHome+"/config.json", "secret")
	need.Must(t, os.Symlink(write(t, home+"/notes.txt", "x"), r.Project+"/out"))
	need.Must(t, os.Symlink(config, r.Project+"/soft"))
	need.Must(t, os.Link(config, r.Project+"/hard"))
	need.Must(t, os.Symlink(write(t, r.Project+"/dotfiles/trust", "x"), r.LincoHome+"/trust.json"))
	need.Must(t, os.Symlink(r.Project+"/a.txt", home+"/in"))
	other := r.LincoHome + "/codex/sessions/other/workspace"
	for _, c := range []struct {
		project, path string
		want          Class
	}{
		{"", r.Project + "/empty.exe", Ordinary}, {"", home + "/in", Ordinary}, {"", r.Attachments + "/a", Ordinary},
		{r.Runtime + "/workspace", r.Runtime + "/workspace/a", Ordinary}, {other, other + "/a", Ordinary},
		{"", r.Project + "/.git/config", Sensitive}, {"", r.Project + "/tls.key", Sensitive}, {"", r.Project + "/out", Sensitive},
		{"", r.Project + "2/a", Sensitive}, {"", r.Runtime + "/.a", Sensitive}, {"", other + "/a", Sensitive}, {"", r.LincoHome + "/logs/a", Sensitive},
		{home, home + "/notes.txt", Sensitive}, {"/", home + "/notes.txt", Sensitive}, {home + "/.config/x", home + "/.config/x/a", Sensitive},
		{r.LincoHome, other + "/a", Sensitive}, {r.LincoHome, config, OwnCredentials},
		{"", r.Project + "/soft", OwnCredentials}, {"", r.Project + "/hard", OwnCredentials}, {"", r.Project + "/dotfiles/trust", OwnCredentials},
		{"", config + ".1.bak", OwnCredentials}, {"", r.LincoHome + "/hermes/key", OwnCredentials},
		{"", r.Own[0], OwnCredentials}, {"", r.Own[0] + ".1.bak", OwnCredentials},
	} {
		if _, err := os.Stat(c.path); err != nil {
			write(t, c.path, "")
		}
		r := r
		if c.project != "" {
			r.Project = c.project
		}
		o, err := r.Open(c.path)
		need.Must(t, err)
		o.Close()
		if resolved, _ := filepath.EvalSymlinks(c.path); o.Class != c.want || (o.Reason == "") != (c.want == Ordinary) || o.Path != resolved {
			t.Errorf("%s in %s: class %d %q at %s, want %d", c.path, r.Project, o.Class, o.Reason, o.Path, c.want)
		}
	}
}

func TestOpenErrors(t *testing.T) {
	r := roots(t)
	need.Must(t, syscall.Mkfifo(r.Project+"/fifo", 0o600))
	need.Must(t, os.Symlink("loop", r.Project+"/loop"))
	need.Must(t, os.Symlink("gone", r.Project+"/dangling"))
	cases := map[string]string{
		"": "Name a file", "file://host/a": "Name a file", "a\x00": "Name a file", "gone": "no file", "other/a.txt": "no file", "/gone": "no file", "dangling": "no file",
		".": "folder", "fifo": "not an ordinary", "/dev/null": "not an ordinary", "loop": "Cannot read", strings.Repeat("a", maxArgument+1): "too long",
	}
	if _, err := os.Stat("/proc/self/environ"); err == nil {
		cases["/proc/self/environ"] = "not an ordinary"
	}
	if os.Getuid() != 0 { // root reads everything
		need.Must(t, os.Chmod(write(t, r.Project+"/locked", "x"), 0))
		cases["locked"] = "permission denied"
	}
	for arg, want := range cases {
		if _, err := r.Open(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v", arg, err)
		}
	}
}

func TestSwapBetweenResolvingAndOpening(t *testing.T) {
	for name, swap := range map[string]func(r Roots, path string) error{
		"nothing": func(Roots, string) error { return nil },
		"a FIFO":  func(_ Roots, path string) error { return syscall.Mkfifo(path, 0o600) },
		"a link":  func(r Roots, path string) error { return os.Symlink(r.UserHome+"/private/f", path) },
		"a folder link": func(r Roots, path string) error {
			need.Must(t, os.Remove(filepath.Dir(path)))
			return os.Symlink(r.UserHome+"/private", filepath.Dir(path))
		},
	} {
		r := roots(t)
		write(t, r.UserHome+"/private/f", "secret")
		path, err := r.locate(write(t, r.Project+"/d/f", "plain"))
		need.Must(t, err)
		need.Must(t, os.Remove(path))
		need.Must(t, swap(r, path))
		if _, err := r.open(path); err == nil {
			t.Errorf("opened %s in the file's place", name)
		}
	}
}

func TestTheJudgedFileIsSent(t *testing.T) {
	r := roots(t)
	open := func() *Opened {
		o, err := r.Open("a.txt")
		need.Must(t, err)
		t.Cleanup(func() { o.Close() })
		return o
	}
	first := open()
	if open().Stamp != first.Stamp || first.MIME != "text/plain; charset=utf-8" {
		t.Errorf("%+v", first)
	}
	info, err := os.Stat(first.Path)
	need.Must(t, err)
	need.Must(t, os.Rename(write(t, r.Project+"/b", "b"), first.Path))
	need.Must(t, os.Chtimes(first.Path, info.ModTime(), info.ModTime()))
	if open().Stamp == first.Stamp || content(t, first) != "a" {
		t.Error("a replacement of the same size and time passed for the first file")
	}
}

func TestReferences(t *testing.T) {
	r := roots(t)
	text := fmt.Sprintf("[a](%s/a.txt:3), [again](a.txt \"title\") ![b](<%s>) [c](%s) (see [d](file://%s)) [own](%s) [web](https://x.test/e) [no](gone) [dir](d)",
		r.Project, write(t, r.Project+"/d/b c.png", "b"), write(t, r.Project+"/c (1).md", "c"), write(t, r.UserHome+"/d", "d"), write(t, r.LincoHome+"/config.json", "x"))
	write(t, r.Project+"/e", "e")
	var got []string
	for _, ref := range r.References(text) {
		got = append(got, ref.Relative)
	}
	if want := []string{"a.txt", "d/b c.png", "c (1).md", "d"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	text = strings.Repeat("](((", 10_000)
	for i := range 2 * maxReferences {
		text += fmt.Sprintf("[f](%s)", write(t, fmt.Sprint(r.Project, "/", i), ""))
	}
	if got := len(r.References(text)); got != maxReferences {
		t.Errorf("%d references", got)
	}
}

func FuzzReadings(f *testing.F) {
	for _, arg := range []string{`"`, "<a>", "file:///a%20b:1:2", "~/a#L1", "/c/a", "a\nb ", "%00"} {
		f.Add(arg)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		for _, path := range append(readings(arg, "/h", false), readings(arg, "/h", true)...) {
			if path == "" || strings.Contains(path, "\x00") {
				t.Errorf("%q means %q", arg, path)
			}
		}
		path := "/" + strings.ReplaceAll(arg, "\x00", "")
		if got := readings(strings.TrimPrefix(getCommand(path), "/get "), "/h", false); len(got) == 0 || got[0] != path {
			t.Errorf("the command for %q fetches %q", path, got)
		}
	})
}
