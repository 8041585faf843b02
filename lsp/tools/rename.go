package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

type span struct {
	Start protocol.Position `json:"start"`
	End   protocol.Position `json:"end"`
}

// renameable returns the range that a rename at the spot would replace, or nil.
func (c *call) renameable(ctx context.Context, at spot) (*protocol.Range, error) {
	if !at.Can("renameProvider", "prepareProvider") {
		return nil, missing(at.Server)
	}
	if err := at.loadAll(ctx); err != nil {
		return nil, err
	}
	var reply *struct {
		span
		Range *protocol.Range
	}
	if err := at.Call(ctx, "textDocument/prepareRename", at.doc.At(at.at), &reply); err != nil || reply == nil {
		return nil, c.explained(err)
	}
	if reply.Range == nil {
		reply.Range = (*protocol.Range)(&reply.span)
	}
	return reply.Range, nil
}

// explained passes on the first line of a server's reason for not renaming, which an agent needs in order to choose another name.
func (c *call) explained(err error) error {
	if refusal, ok := errors.AsType[*server.Refusal](err); ok {
		reason, _, _ := strings.Cut(refusal.Message, "\n")
		return fault.New(fault.InvalidFile, "The server will not rename this: %s", c.Scrub.Line(reason, 200))
	}
	return err
}

func (c *call) prepareRename(ctx context.Context) (any, error) {
	result := protocol.Object{"prepareRename": nil}
	err := c.withSpot(ctx, catalog.Mutation, "renameProvider", func(at spot) error {
		r, err := c.renameable(ctx, at)
		if r != nil {
			shown := span{at.doc.Text.Plain(r.Start), at.doc.Text.Plain(r.End)}
			shown.Start.Line++
			shown.End.Line++
			result["prepareRename"] = protocol.Object{"range": shown, "placeholder": fault.Cut(at.doc.Text.Slice(*r), 256)}
		}
		return err
	})
	return result, err
}

func (c *call) rename(ctx context.Context) (any, error) {
	if c.NewName = strings.TrimSpace(c.NewName); c.NewName == "" || strings.ContainsAny(c.NewName, "\r\n") {
		return nil, fault.New(fault.InvalidInput, "newName must be a name on one line.")
	}
	if c.PreviewID == "" {
		return c.previewRename(ctx)
	}
	p, err := c.redeem(c.PreviewID, true)
	if err != nil {
		return nil, err
	}
	if len(p.left) > 0 && !c.AllowIncomplete {
		c.session.keep(p)
		return nil, fault.New(fault.Incomplete, "Nothing was written, because the old name would stay at %s. %s", someOf(p.left, 10), incompleteAdvice)
	}
	// The hashes cover the files that it touches. A new use in any other would make it half a rename.
	return c.apply(ctx, p, func() error {
		now, _, err := c.planRename(ctx)
		if err != nil {
			return err
		}
		if now.server != p.server || now.plan.Hash() != p.plan.Hash() || len(now.left) > 0 && len(p.left) == 0 {
			return fault.New(fault.InvalidFile, "file_changed. The rename is no longer the one that was previewed, and nothing was written. Ask for a new preview.")
		}
		p.left = now.left // a sweep that runs out of time does not always stop at the same place
		return nil
	})
}

func (c *call) previewRename(ctx context.Context) (any, error) {
	p, untouched, err := c.planRename(ctx)
	if err != nil {
		return nil, err
	}
	diff, err := p.plan.Diff()
	if err != nil {
		return nil, err
	}
	c.session.keep(p)
	result := protocol.Object{
		"previewId": p.id, "previewOnly": true, "fileCount": len(p.plan.Files), "editCount": p.plan.EditCount(),
		"instructions": "Nothing was written. To apply it, make the same call with this previewId.",
	}
	if len(p.left) > 0 {
		result["leftOver"] = p.leftOver()
		result["instructions"] = "Nothing was written. The old name would stay at the places under leftOver. " + incompleteAdvice
	}
	untouched = slices.DeleteFunc(untouched, func(path string) bool { return p.plan.Changes(path, 0, disk.MaxFileBytes) })
	if result["files"] = c.names(first(p.plan.Paths(), maxListed)); len(untouched) > 0 {
		result["alsoMentionedIn"] = protocol.Object{"files": c.names(first(untouched, maxListed/2)), "total": len(untouched)}
	}
	lines := first(strings.SplitAfter(diff, "\n"), maxResult/4)
	return fit(len(lines), func(n int) any {
		shown := strings.Join(lines[:n], "")
		result["diff"], result["truncated"] = shown, len(shown) < len(diff)
		return result
	}), nil
}

const (
	incompleteAdvice = "No server could tell what it means there, or change it safely. " +
		"To rename the rest and see to those yourself, make the same call with this previewId and allowIncomplete: true."
	maxLeftBytes = 5000
)

// leftOver lists the places for a result.
func (p *preview) leftOver() protocol.Object {
	n := 0
	for size := 0; n < len(p.left) && size < maxLeftBytes; n++ {
		size += len(encode(p.left[n])) + 1
	}
	return protocol.Object{"places": p.left[:n], "total": len(p.left)}
}

// planRename also returns the files that hold the old name and that the server's own edit leaves alone.
func (c *call) planRename(ctx context.Context) (p *preview, untouched []string, err error) {
	var rest *sweep
	err = c.withSpot(ctx, catalog.Mutation, "renameProvider", func(at spot) error {
		r, err := c.renameable(ctx, at)
		if err != nil {
			return err
		}
		if r == nil {
			return fault.New(fault.InvalidFile, "There is nothing at that place that can be renamed.")
		}
		origin, err := c.declaration(ctx, at)
		if err != nil {
			return err
		}
		proposal, err := at.Rename(ctx, origin.doc, origin.at, at.word, c.NewName)
		if err != nil {
			return c.explained(err)
		}
		plan, err := edit.NewPlan(c.Workspace, proposal, at.Server, at.word)
		if err := errors.Join(c.settled(ctx, at.Server), err); err != nil {
			return err
		}
		if len(plan.Files) == 0 {
			return fault.New(fault.InvalidFile, "The rename would change nothing.")
		}
		p = newPreview(at.Server, at.doc, fmt.Sprintf("Rename %s to %s", at.word, c.NewName), plan)
		p.rename = true
		rest, untouched, err = c.newSweep(ctx, at, plan)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	// The server's turn is over, because the sweep may need others.
	if p.left, err = rest.run(ctx); len(p.left) > 0 {
		p.title += ", in part. The old name stays at " + someOf(p.left, 10)
	}
	return p, untouched, err
}

// declaration moves a spot to where its name is declared in the workspace. At a use of an imported name,
// TypeScript would only give the import an alias.
func (c *call) declaration(ctx context.Context, at spot) (spot, error) {
	if !at.IsTypeScript() {
		return at, nil
	}
	var found protocol.Locations
	if err := at.Call(ctx, "textDocument/definition", at.doc.At(at.at), &found); err != nil {
		return at, err
	}
	for _, l := range found {
		path, _ := protocol.Path(l.URI)
		if path == at.doc.Path {
			break
		}
		if !disk.Within(c.Workspace, disk.Real(path)) || !at.Route.Reads(path) {
			continue
		}
		doc, err := at.Open(ctx, path)
		if err != nil {
			return at, err
		}
		if origin := (spot{at.Server, doc, l.Range.Start, at.word}); doc.Text.Slice(l.Range) == at.word {
			return origin, origin.loadAll(ctx)
		}
	}
	return at, nil
}
