package app

import (
	"path/filepath"
	"time"

	"linco-tray/app/config"
	"linco-tray/bridge/files"
)

// ownFiles are the credentials that stay in the home when lincoHome moves the rest.
func ownFiles(home string) []string {
	backups, _ := filepath.Glob(config.File(home) + ".*.bak")
	return append(backups, config.File(home))
}

// pruneGap is the least time between two looks at every chat's attachments.
const pruneGap = time.Minute

func (a *App) attachmentsStored() { signal(a.stored) }

// pruneAttachments removes old attachments until those left are within the limits: at the start, and after new ones.
func (a *App) pruneAttachments() {
	var last time.Time
	for a.pause(time.Until(last.Add(pruneGap))) {
		cfg := a.config.Load()
		if err := files.Prune(cfg.DataDir, cfg.Limits.AttachmentsDirName, cfg.Limits.AttachmentMaxAge, cfg.Limits.AttachmentDiskBytes); err != nil {
			a.log.Warn("cannot remove old attachments", "error", err)
		}
		last = time.Now()
		select {
		case <-a.ctx.Done():
		case <-a.stored:
		}
	}
}
