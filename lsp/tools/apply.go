package tools

import (
	"context"
	"crypto/sha256"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// redeem uses a preview up, and returns it if it was made for the call's file as that is now.
func (c *call) redeem(id string, rename bool) (*preview, error) {
	p := c.session.previews.take(id)
	path, err := disk.Resolve(c.Workspace, c.FilePath)
	if err != nil {
		return nil, err
	}
	if p == nil || p.file != path || p.rename != rename || p.plan.Workspace != c.Workspace {
		return nil, fault.New(fault.InvalidFile, "That preview is unknown, used, expired or for another call. Ask for a new one.")
	}
	if content, _ := disk.Read(path); sha256.Sum256([]byte(content)) != p.content {
		return nil, edit.Stale(c.Name(path))
	}
	return p, nil
}

// settled fails if a source file changed while the server worked, because its edit may then be for other content.
func (c *call) settled(ctx context.Context, s *server.Server) error {
	changes, err := s.Sync(ctx)
	for path := range changes {
		if s.Route.Reads(path) {
			return fault.New(fault.InvalidFile, "file_changed. %s changed while the edit was worked out. Ask again.", c.Name(path))
		}
	}
	return err
}

// apply asks the session's approver, if it has one, and commits. valid says whether the preview still stands.
func (c *call) apply(ctx context.Context, p *preview, valid func() error) (any, error) {
	if err := valid(); err != nil {
		return nil, err
	}
	if c.session.Approve != nil {
		diff, err := p.plan.Diff()
		if err != nil {
			return nil, err
		}
		if err := c.session.Approve(ctx, Change{c.tool, p.title, p.plan.Paths(), diff}); err != nil {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			return nil, fault.New(fault.Denied, "The change was not approved, and nothing was written. %s", c.Scrub.Line(err.Error(), 500))
		}
		// A person may take minutes, and the project need not have stood still.
		if c.Project, err = c.Open(c.Workspace, false); err != nil {
			return nil, err
		}
		if err := valid(); err != nil {
			return nil, err
		}
	}
	outcome, err := c.session.Store.Commit(ctx, p.plan)
	if err != nil {
		return nil, err
	}
	names, result := c.view().names(p.plan.Paths()), protocol.Object{}
	if outcome.Status != edit.Applied {
		result["instructions"] = nextStep(outcome.Status)
	} else if p.left.any() {
		outcome.Status, result["leftOver"] = "incomplete", p.leftOver()
		result["instructions"] = "The rename is not finished. Look at each place under leftOver, and change those that mean the renamed symbol."
	} else if p.rebuild {
		result["instructions"] = "Build the packages again. Until then, some of them import built files that have the old name."
	}
	return fit(max(len(names), len(outcome.Artifacts)), func(n int) any {
		result["mutation"] = protocol.Object{
			"status": outcome.Status, "files": first(names, n), "fileCount": len(names), "editCount": p.plan.EditCount(),
			"recoveryArtifacts": append([]string{}, first(outcome.Artifacts, n)...),
		}
		return result
	}), nil
}

func nextStep(status edit.Status) string {
	if status == edit.FailedRestored {
		return "A write failed, and no file was changed. Check the free disk space and the folders' permissions, then ask for a new preview."
	}
	return "A write failed, and some files could not be put back. Each of recoveryArtifacts holds the old content of the file beside it. Tell the user."
}
