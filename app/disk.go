package app

import (
	"path/filepath"

	"linco-tray/app/config"
	"linco-tray/bridge/files"
)

// ownFiles are the credentials that stay in the home when lincoHome moves the rest.
func ownFiles(home string) []string {
	backups, _ := filepath.Glob(config.File(home) + ".*.bak")
	return append(backups, config.File(home))
}

// pruneAttachments removes old attachments in the background, until those left are within the limits.
func (a *App) pruneAttachments() {
	a.tasks.Go(func() {
		cfg := a.config.Load()
		if err := files.Prune(cfg.DataDir, cfg.Limits.AttachmentsDirName, cfg.Limits.AttachmentMaxAge, cfg.Limits.AttachmentDiskBytes); err != nil {
			a.log.Warn("cannot remove old attachments", "error", err)
		}
	})
}
