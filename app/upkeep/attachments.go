// Package upkeep gives back the disk space and the memory that finished work has left.
package upkeep

import (
	"time"

	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/bridge/files"
)

// pruneGap is the least time between two looks at every chat's attachments.
const pruneGap = time.Minute

// PruneAttachments removes old attachments until those left are within the limits: at the start, and whenever
// stored says that there are new ones.
func PruneAttachments(a *feature.App, stored <-chan struct{}) {
	var last time.Time
	for a.Pause(time.Until(last.Add(pruneGap))) {
		if a.ConfigProblem() != "" { // the file that is not in force may well keep more
			a.Log.Info("no attachments are removed until the settings are mended")
		} else if err := prune(a.Config()); err != nil {
			a.Log.Warn("cannot remove old attachments", "error", err)
		}
		last = time.Now()
		select {
		case <-a.Ctx.Done():
		case <-stored:
		}
	}
}

func prune(cfg *config.Config) error {
	return files.Prune(cfg.DataDir, cfg.Limits.AttachmentsDirName, cfg.Limits.AttachmentMaxAge, cfg.Limits.AttachmentDiskBytes)
}
