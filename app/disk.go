package app

import (
	"time"

	"linco-tray/app/config"
	"linco-tray/bridge/files"
	"linco-tray/bridge/nudge"
)

// pruneGap is the least time between two looks at every chat's attachments.
const pruneGap = time.Minute

func (a *App) attachmentsStored() { nudge.Send(a.stored) }

// pruneAttachments removes old attachments until those left are within the limits: at the start, and after new ones.
func (a *App) pruneAttachments() {
	var last time.Time
	for a.pause(time.Until(last.Add(pruneGap))) {
		if *a.problem.Load() != "" { // the file that is not in force may well keep more
			a.log.Info("no attachments are removed until the settings are mended")
		} else if err := prune(a.config.Load()); err != nil {
			a.log.Warn("cannot remove old attachments", "error", err)
		}
		last = time.Now()
		select {
		case <-a.ctx.Done():
		case <-a.stored:
		}
	}
}

func prune(cfg *config.Config) error {
	return files.Prune(cfg.DataDir, cfg.Limits.AttachmentsDirName, cfg.Limits.AttachmentMaxAge, cfg.Limits.AttachmentDiskBytes)
}
