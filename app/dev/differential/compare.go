package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/fault"
)

// A tally is the outcome of a comparison.
type tally struct {
	steps, answers, unconfirmed int
	broken, renames, applied    int
	clashes                     int // renames that were refused for their new name, and would have broken the project
	disagreements               []string
}

func (t tally) String() string {
	return fmt.Sprintf("%d steps, %d disagreements, %d of %d answers unconfirmed; %d edits broke the build; %d of %d renames applied, %d rightly refused",
		t.steps, len(t.disagreements), t.unconfirmed, t.answers, t.broken, t.applied, t.renames, t.clashes)
}

// A comparison takes random steps. Between two of them the copy is at one of its commits, all of which pass.
type comparison struct {
	*workspace
	tally
	random  *rand.Rand
	log     func(string)
	files   []string // the sources
	tracked []string
	commits []string
	step    string // what the current one does
}

func compare(ctx context.Context, p project, seed uint64, steps int, log func(string)) (tally, error) {
	w, err := newWorkspace(p)
	if err != nil {
		return tally{}, err
	}
	defer w.close()
	c := &comparison{workspace: w, random: rand.New(rand.NewPCG(seed, 0)), log: log}
	if err := c.begin(ctx); err != nil {
		return c.tally, err
	}
	// Each kind comes up in every round, so that a short run has them all.
	round := []func(context.Context) error{c.edit, c.edit, c.edit, c.edit, c.rename, c.rename, c.rename, c.checkout, c.replace, c.rebuild}
	for c.steps < steps {
		if c.steps%len(round) == 0 {
			c.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		}
		before := c.tally // an interrupted check would count as a failed one
		if err := errors.Join(round[c.steps%len(round)](ctx), ctx.Err()); err != nil {
			return before, fmt.Errorf("%s: %w", c.step, err)
		}
		c.steps++
	}
	return c.tally, nil
}

func (c *comparison) begin(ctx context.Context) error {
	if _, err := c.git(ctx, "init", "-q"); err != nil {
		return err
	}
	if err := errors.Join(c.shell(ctx, c.build), c.judge(ctx)); err != nil {
		return fmt.Errorf("the project fails before any change: %w", err)
	}
	if err := c.commit(ctx); err != nil {
		return err
	}
	list := func(pathspecs ...string) []string {
		names, _ := c.git(ctx, append([]string{"ls-files", "-z", "--"}, pathspecs...)...)
		return strings.FieldsFunc(names, func(r rune) bool { return r == 0 })
	}
	if c.files, c.tracked = list(c.sources...), list(); len(c.files) == 0 {
		return errors.New("-sources matches no file")
	}
	c.announce("the first look")
	c.diagnose(ctx, func() error { return nil })
	return nil
}

func (c *comparison) judge(ctx context.Context) error {
	if err := c.shell(ctx, c.check); err != nil {
		return err
	}
	return c.shell(ctx, c.test)
}

func (c *comparison) commit(ctx context.Context) error {
	_, err := c.git(ctx, "add", "-A")
	if err == nil {
		_, err = c.git(ctx, "commit", "-qm", "step")
	}
	id, _ := c.git(ctx, "rev-parse", "HEAD")
	c.commits = append(c.commits, id)
	return err
}

// restore goes to a commit, and builds it.
func (c *comparison) restore(ctx context.Context, commit string) error {
	if _, err := c.git(ctx, "checkout", "-qf", commit); err != nil {
		return err
	}
	return c.shell(ctx, c.build)
}

func (c *comparison) announce(format string, args ...any) {
	c.step = fmt.Sprintf("step %d, ", c.steps+1) + fmt.Sprintf(format, args...)
	c.log(c.step)
}

func (c *comparison) disagree(format string, args ...any) {
	c.disagreements = append(c.disagreements, c.step+": "+fmt.Sprintf(format, args...))
	c.log("  DISAGREES: " + fmt.Sprintf(format, args...))
}

// count takes in one answer. doubt is what it could not confirm, if anything.
func (c *comparison) count(doubt string) {
	if c.answers++; doubt != "" {
		c.unconfirmed++
		c.log("  unconfirmed: " + fault.Cut(doubt, 400))
	}
}

// diagnose asks about every source, and holds the answer against the compiler's.
func (c *comparison) diagnose(ctx context.Context, compile func() error) {
	var found, doubt string
	for some := range slices.Chunk(c.files, 32) {
		switch r, err := c.tool(ctx, "lsp_diagnostics", arguments{"paths": some, "severity": "error"}); {
		case err != nil:
			doubt = err.Error()
		case r.Get("total").Int() > 0:
			found = r.Get("files").Raw
		case !r.Get("clean").Bool():
			doubt = r.Raw
		}
	}
	if found != "" {
		doubt = ""
	}
	c.count(doubt)
	switch err := compile(); {
	case err != nil && found+doubt == "":
		c.disagree("called clean, but %v", err)
	case err == nil && found != "" && !c.lax:
		c.disagree("the compiler accepts it, but we found %s", fault.Cut(found, 1000))
	}
}

func (c *comparison) edit(ctx context.Context) error {
	name := pick(c.random, c.files)
	text, err := os.ReadFile(filepath.Join(c.dir, name))
	if err != nil {
		return err
	}
	edited, how := mutate(c.random, name, string(text))
	c.announce("%s: %s", name, how)
	if err := os.WriteFile(filepath.Join(c.dir, name), []byte(edited), 0o600); err != nil {
		return err
	}
	_ = c.shell(ctx, c.build) // the check says whether the edit broke it
	c.diagnose(ctx, func() error {
		err := c.shell(ctx, c.check)
		if err != nil {
			c.broken++
		}
		return err
	})
	return c.restore(ctx, "HEAD")
}

// revisit goes to a commit, which the compiler has accepted before.
func (c *comparison) revisit(ctx context.Context, commit string) error {
	err := c.restore(ctx, commit)
	c.diagnose(ctx, func() error { return nil })
	return err
}

func (c *comparison) checkout(ctx context.Context) error {
	i := c.random.IntN(len(c.commits))
	c.announce("check out commit %d", i)
	return c.revisit(ctx, c.commits[i])
}

// replace deletes a file, as often as not a configuration, and has git bring it back once a server may have noticed.
func (c *comparison) replace(ctx context.Context) error {
	names := slices.DeleteFunc(slices.Clone(c.tracked), func(name string) bool {
		return !slices.Contains([]string{".json", ".toml", ".mod", ".work"}, filepath.Ext(name))
	})
	if c.random.IntN(2) == 0 || len(names) == 0 {
		names = c.files
	}
	name := pick(c.random, names)
	c.announce("delete and restore %s", name)
	if err := os.Remove(filepath.Join(c.dir, name)); err != nil {
		return err
	}
	time.Sleep(time.Duration(c.random.IntN(100)) * time.Millisecond)
	return c.revisit(ctx, "HEAD")
}

// rebuild deletes what the build made, and makes it again.
func (c *comparison) rebuild(ctx context.Context) error {
	if c.build == "" {
		return c.checkout(ctx)
	}
	c.announce("rebuild")
	ignored, err := c.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for name := range strings.SplitSeq(ignored, "\x00") {
		if slices.Contains([]string{"dist", "build", "types", "out"}, filepath.Base(name)) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir, name)))
		}
	}
	return errors.Join(err, c.revisit(ctx, "HEAD"))
}

func (c *comparison) rename(ctx context.Context) error {
	// Most words are keywords or a dependency's names, whose rename is refused.
	for range 50 {
		name := pick(c.random, c.files)
		text, err := os.ReadFile(filepath.Join(c.dir, name))
		if err != nil {
			return err
		}
		place, newName := chooseRename(c.random, name, string(text), c.steps)
		if place == nil {
			continue
		}
		args := arguments{"newName": newName, "filePath": name, "line": place["line"], "character": place["character"]}
		preview, err := c.tool(ctx, "lsp_rename", args)
		if fault.Is(err, fault.InvalidFile) {
			continue
		}
		c.announce("%s:%d: rename %s to %s", name, place["line"], place["word"], newName)
		if c.renames++; err != nil {
			c.count(err.Error())
			return nil
		}
		return c.apply(ctx, args, preview)
	}
	return errors.New("nothing could be renamed")
}

// apply asks for the symbol's references too. They must name every file that a rename then has to change.
func (c *comparison) apply(ctx context.Context, args arguments, preview gjson.Result) error {
	uses, err := c.tool(ctx, "lsp_references", arguments{
		"filePath": args["filePath"], "line": args["line"], "character": args["character"], "includeDeclaration": true,
	})
	doubt := uses.Get("unconfirmed").Str
	if err != nil {
		doubt = err.Error()
	}
	c.count(doubt)
	if args["previewId"] = preview.Get("previewId").Str; preview.Get("nameTaken").Bool() {
		return c.force(ctx, args, preview)
	}
	if c.count(preview.Get("leftOver").Raw); preview.Get("leftOver").Exists() {
		return nil
	}
	result, err := c.tool(ctx, "lsp_rename", args)
	if err != nil || result.Get("mutation.status").Str != "applied" {
		c.disagree("a whole preview was not applied: %v %s", err, result.Raw)
		return c.restore(ctx, "HEAD")
	}
	c.applied++
	for _, file := range result.Get("mutation.files").Array() {
		if doubt == "" && !uses.Get("truncated").Bool() && !strings.Contains(uses.Get("references.#.path").Raw, file.Raw) {
			c.disagree("the references lack %s, which the rename changed", file.Str)
		}
	}
	if err := errors.Join(c.shell(ctx, c.build), c.judge(ctx)); err != nil {
		c.disagree("called applied, but %v\n%s", err, fault.Cut(preview.Get("diff").Str, 2000))
		return c.restore(ctx, "HEAD")
	}
	c.diagnose(ctx, func() error { return nil })
	return c.commit(ctx)
}

// force applies a rename that was refused for its new name. The refusal was a sure answer if that breaks the project.
// If it does not, the refusal counts as a doubt.
func (c *comparison) force(ctx context.Context, args arguments, preview gjson.Result) error {
	args["allowIncomplete"] = true
	if _, err := c.tool(ctx, "lsp_rename", args); err != nil {
		c.disagree("a preview was not applied with allowIncomplete: %v", err)
	} else if errors.Join(c.shell(ctx, c.build), c.judge(ctx)) == nil {
		c.count(preview.Get("leftOver").Raw)
	} else {
		c.clashes++
		c.count("")
		c.log("  rightly refused: the new name is taken")
	}
	return c.restore(ctx, "HEAD")
}
