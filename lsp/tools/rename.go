package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
	"linco-tray/lsp/sweep"
)

type span struct {
	Start protocol.Position `json:"start"`
	End   protocol.Position `json:"end"`
}

// renameable returns the range that a rename at the spot would replace, or nil.
func renameable(ctx context.Context, c *call, at spot) (*protocol.Range, error) {
	if !at.Conn.Can("renameProvider", "prepareProvider") {
		return nil, missing(at.Server)
	}
	var reply *struct {
		span
		Range *protocol.Range
	}
	if err := at.Conn.Call(ctx, "textDocument/prepareRename", at.Params(), &reply); err != nil || reply == nil {
		return nil, c.view().explained(err)
	}
	if reply.Range == nil {
		reply.Range = (*protocol.Range)(&reply.span)
	}
	return reply.Range, nil
}

// explained passes on the first line of a server's reason for not renaming, which an agent needs in order to choose another name.
func (v view) explained(err error) error {
	if refusal, ok := errors.AsType[*server.Refusal](err); ok {
		reason, _, _ := strings.Cut(refusal.Message, "\n")
		return fault.New(fault.InvalidFile, "The server will not rename this: %s", v.project.Scrub.Line(reason, 200))
	}
	return err
}

func prepareRename(ctx context.Context, c *call) (any, error) {
	result := protocol.Object{"prepareRename": nil}
	err := c.withSpot(ctx, catalog.Mutation, "renameProvider", func(at spot) error {
		if err := loadAll(ctx, at); err != nil {
			return err
		}
		r, err := renameable(ctx, c, at)
		if r != nil {
			shown := span{at.Doc.Text.Plain(r.Start), at.Doc.Text.Plain(r.End)}
			shown.Start.Line++
			shown.End.Line++
			result["prepareRename"] = protocol.Object{"range": shown, "placeholder": fault.Cut(at.Doc.Text.Slice(*r), 256)}
		}
		return err
	})
	return result, err
}

func rename(ctx context.Context, c *call) (any, error) {
	if c.NewName = strings.TrimSpace(c.NewName); c.NewName == "" || strings.ContainsAny(c.NewName, "\r\n") {
		return nil, fault.New(fault.InvalidInput, "newName must be a name on one line.")
	}
	if c.PreviewID == "" {
		return previewRename(ctx, c)
	}
	p, err := c.redeem(c.PreviewID, true)
	if err != nil {
		return nil, err
	}
	if p.left.any() && !c.AllowIncomplete {
		c.session.previews.keep(p)
		return nil, fault.New(fault.Incomplete, "Nothing was written. %s. %s", p.left.summary(), p.left.advice())
	}
	// The hashes cover the files that it touches. A new use in any other would make it half a rename.
	return c.apply(ctx, p, func() error {
		now, _, err := planRename(ctx, c)
		if err != nil {
			return err
		}
		if now.server != p.server || now.plan.Hash() != p.plan.Hash() || now.left.any() && !p.left.any() {
			return fault.New(fault.InvalidFile, "file_changed. The rename is no longer the one that was previewed, and nothing was written. Ask for a new preview.")
		}
		p.left = now.left // a sweep that runs out of time does not always stop at the same place
		return nil
	})
}

func previewRename(ctx context.Context, c *call) (any, error) {
	p, untouched, err := planRename(ctx, c)
	if err != nil {
		return nil, err
	}
	diff, err := p.plan.Diff()
	if err != nil {
		return nil, err
	}
	c.session.previews.keep(p)
	result := protocol.Object{
		"previewId": p.id, "previewOnly": true, "fileCount": len(p.plan.Files), "editCount": p.plan.EditCount(),
		"instructions": "Nothing was written. To apply it, make the same call with this previewId.",
	}
	if p.left.any() {
		result["leftOver"] = p.leftOver()
		result["instructions"] = "Nothing was written. The rename may be incomplete or wrong at the places under leftOver. " + p.left.advice()
	}
	if len(p.left.taken) > 0 {
		result["nameTaken"] = true
		result["instructions"] = "Nothing was written. The new name is already in use at " + someOf(p.left.taken, 3) + ". " + p.left.advice()
	}
	if result["files"] = c.view().names(first(p.plan.Paths(), maxListed)); len(untouched) > 0 {
		result["alsoMentionedIn"] = protocol.Object{"files": c.view().names(first(untouched, maxListed/2)), "total": len(untouched)}
	}
	lines := first(strings.SplitAfter(diff, "\n"), maxResult/4)
	return fit(len(lines), func(n int) any {
		shown := strings.Join(lines[:n], "")
		result["diff"], result["truncated"] = shown, len(shown) < len(diff)
		return result
	}), nil
}

const maxLeftBytes = 5000

// leftOver lists the places in doubt for a result, and the reasons with the first place of each.
func (p *preview) leftOver() protocol.Object {
	n := 0
	for size := 0; n < len(p.left.places) && size < maxLeftBytes; n++ {
		size += len(encode(p.left.places[n])) + 1
	}
	return protocol.Object{"places": p.left.places[:n], "total": len(p.left.places), "reasons": p.left.reasons}
}

// planRename also returns the files that hold the old name and stay as they are.
func planRename(ctx context.Context, c *call) (p *preview, untouched []string, err error) {
	var rest *sweep.Sweep
	var asked server.Mention
	var word string
	err = c.withSpot(ctx, catalog.Mutation, "renameProvider", func(at spot) error {
		origin, err := c.atDeclaration(ctx, at)
		if err != nil {
			return err
		}
		r, err := renameable(ctx, c, origin)
		if err != nil {
			return err
		}
		if r == nil {
			return fault.New(fault.InvalidFile, "There is nothing at that place that can be renamed.")
		}
		proposal, err := at.Rename(ctx, origin.Doc, origin.Doc.Text.Position(origin.Offset), at.Word, c.NewName)
		if err != nil {
			return c.view().explained(err)
		}
		plan, err := edit.NewPlan(c.Workspace, proposal, at.Docs, at.Word)
		if err := errors.Join(c.settled(ctx, at.Server), err); err != nil {
			return err
		}
		if len(plan.Files) == 0 || c.NewName == at.Word {
			return fault.New(fault.InvalidFile, "The rename would change nothing.")
		}
		p = newPreview(at.Server, at.Doc, fmt.Sprintf("Rename %s to %s", at.Word, c.NewName), plan)
		p.rename, word = true, at.Word
		asked = server.Mention{Offset: at.Offset, Line: at.Doc.Text.Position(at.Offset).Line + 1}
		rest, err = sweep.ForRename(ctx, c.Project, origin, plan, c.NewName)
		return err
	})
	if err == nil {
		err = rest.Run(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	left := rest.Doubts()
	// A server can take the place for another symbol, and rename that.
	if _, edited := p.plan.EditAt(p.file, asked.Offset-len(word), asked.Offset+len(word)); !edited && len(left) == 0 {
		left = append(left, sweep.Doubt{Path: p.file, Line: asked.Line, Reason: sweep.NotEdited})
	}
	if p.left, p.rebuild = c.view().describe(left), rest.NeedsRebuild(); p.left.any() {
		p.title += ", in part. " + p.left.summary()
	}
	changed := p.plan.Paths()
	return p, slices.DeleteFunc(rest.Sources(), func(path string) bool { _, found := slices.BinarySearch(changed, path); return found }), nil
}
