package conformance

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/bridge/approval"
)

// Change is an edit for the model to ask for: in the file, which holds Before, replace Old with New, once or everywhere.
type Change struct {
	Path, Before, Old, New string
	All                    bool
}

// generateChange makes a small file and an edit of it, rich in what agents treat specially.
func generateChange(random *rand.Rand) Change {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	words := func() string {
		return pick("", "\t", "    ") + pick("charge(user);", `say "hi"`, "say “hi”", "it’s", "it's 世界", "$& $1", "-- x") + pick("", "", " // TODO", "  ")
	}
	lines, endings := make([]string, 2+random.IntN(4)), [][]string{{"\n"}, {"\n"}, {"\r\n"}, {"\n", "\r\n"}}[random.IntN(4)]
	c := Change{Before: pick("", "", "", "\ufeff")}
	shared := pick("", "", "\t", "    ") // indentation
	for i := range lines {
		lines[i] = fmt.Sprint("line", i, " ", words())
		c.Before += shared + lines[i] + pick(endings...)
	}
	if random.IntN(4) == 0 {
		c.Before = strings.TrimRight(c.Before, "\r\n")
	}
	at := random.IntN(len(lines))
	switch random.IntN(5) {
	case 0:
		c.Old, c.All = pick("line", " // TODO", "hi"), true
	case 1:
		c.Old = strings.Join(lines[max(0, at-1):at+1], "\n"+pick(shared, shared, " "))
	case 2:
		c.Old = strings.NewReplacer("“", `"`, "”", `"`, "’", "'").Replace(strings.TrimSpace(lines[at])) // as a model quotes it
	default:
		c.Old = lines[at][len("line"):]
	}
	c.New = pick("", words(), words()+"\n"+shared+words(), c.Old+"\n"+shared+words())
	return c
}

// shownDiffs has git apply the diff of each request to the file as it was, and compares that with what the agent wrote.
func (s suite) shownDiffs(t *testing.T) {
	if s.Edit == nil || s.Agent.Info().Unasked != "" {
		t.Skip("this agent shows no diffs")
	}
	changes := []Change{{Before: "check(user); // TODO remove\ncharge(user);\n", Old: " TODO remove"}}
	random, count := rand.New(rand.NewPCG(1, 2)), 10
	if os.Getenv("LINCO_TEST_ALL") != "" {
		count = 40
	}
	for range count {
		changes = append(changes, generateChange(random))
	}
	var c *Chat
	written := 0
	for i, change := range changes {
		if i%20 == 0 { // before the conversation grows slow
			c = s.Open(t, s.options(t))
			c.Answer(Allow)
		}
		change.Path = c.Path(fmt.Sprint("file", i, ".txt"))
		WriteFile(t, change.Path, change.Before)
		step := s.Edit(change)
		if i%6 == 5 {
			step = model.Write(change.Path, change.New+"\nwhole\n")
		}
		c.Play(append(s.readFirst(change.Path), step)...)
		after, _ := os.ReadFile(change.Path)
		if string(after) == change.Before { // the agent turned the edit down
			continue
		}
		written++
		asked := c.Asked()
		if len(asked) != 1 {
			t.Fatalf("%#v was written after %d requests", change, len(asked))
		}
		if name := filepath.Base(change.Path); !strings.HasPrefix(asked[0].Diff, "--- "+name+"\n+++ "+name+"\n@@") {
			t.Errorf("%#v: the diff does not begin with the file's name in the project: %q", change, asked[0].Diff)
		}
		if asked[0].Project = c.Options.Dir; strings.Contains(asked[0].Body(), c.Options.Dir) {
			t.Errorf("the request has a whole path where the one in the project would do: %q", asked[0].Body())
		}
		if shown := applyDiff(t, change.Before, asked[0].Diff); shown != string(after) {
			t.Errorf("%#v\nshown:   %q\nwritten: %q\ndiff:    %q", change, shown, after, asked[0].Diff)
		}
	}
	if written < len(changes)/2 {
		t.Errorf("only %d of %d edits were made", written, len(changes))
	}
}

func (s suite) readFirst(path string) []model.Step {
	if s.Read == nil {
		return nil
	}
	return []model.Step{s.Read(path)}
}

func applyDiff(t *testing.T, before, diff string) string {
	dir := t.TempDir()
	WriteFile(t, filepath.Join(dir, "f"), before)
	_, hunks, _ := strings.Cut(diff, "\n@@")
	git := exec.Command("git", "apply", "--whitespace=nowarn")
	git.Dir, git.Env, git.Stdin = dir, []string{"HOME=" + dir}, strings.NewReader("--- a/f\n+++ b/f\n@@"+hunks)
	if out, err := git.CombinedOutput(); err != nil {
		return "does not apply: " + string(out)
	}
	after, _ := os.ReadFile(filepath.Join(dir, "f"))
	return string(after)
}

// changedFile has a person save the file while its request waits. Their work may be replaced only by a diff that shows it.
func (s suite) changedFile(t *testing.T) {
	if s.Agent.Info().Unasked != "" {
		t.Skip("this agent shows no diffs")
	}
	const before, added = "one\ntwo\n", "theirs\r\none\r\ntwo\r\n"
	c := s.Open(t, s.options(t))
	for _, file := range []struct {
		name, before, theirs string
		afterSaving          Answerer
		mayNotApply          bool
	}{
		{"appears", "", added, Allow, false},
		{"appears and waits", "", added, Ignore, false},
		{"changes", before, added, Allow, false},
		{"changes and waits", before, added, Ignore, false},
		{"loses the text", before, "one\nthree\n", Allow, true},
	} {
		path := c.Path(file.name + ".txt")
		steps := []model.Step{model.Write(path, "new\n")}
		if file.before != "" {
			WriteFile(t, path, before)
			steps = append(s.readFirst(path), s.Edit(Change{Path: path, Before: before, Old: "two", New: "2"}))
		}
		c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
			c.Answer(Allow)
			if err := os.WriteFile(path, []byte(file.theirs), 0o600); err != nil {
				t.Error(err)
			}
			return file.afterSaving(ctx, r)
		})
		c.Play(steps...)
		after, asked := ReadFile(path), c.Asked()
		anew := len(asked) == 2 && strings.Contains(asked[1].Detail, "changed") && applyDiff(t, file.theirs, asked[1].Diff) == after
		if kept := file.mayNotApply && after == file.theirs; !anew && !kept {
			t.Errorf("%s: the file holds %q after %+v", file.name, after, asked)
		}
	}
}

// WantShownWritten has the model take a step that changes the file, and holds the request's diff against the result.
func WantShownWritten(t *testing.T, c *Chat, path string, step model.Step) {
	t.Helper()
	before := ReadFile(path)
	c.Play(step)
	if after, asked := ReadFile(path), c.Asked(); len(asked) != 1 || after == before || applyDiff(t, before, asked[0].Diff) != after {
		t.Errorf("%q became %q after %+v and %+v", before, after, asked, c.Events())
	}
}
