package app

import (
	"encoding/json"
	"path/filepath"
	"sync/atomic"

	"gopkg.in/natefinch/lumberjack.v2"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

// auditFile records each decision as a line of JSON, in at most two private files of 5 MiB.
type auditFile struct {
	lumberjack.Logger
	app     *App
	failing atomic.Bool
}

func (a *App) openAudit(dir string) *auditFile {
	return &auditFile{Logger: lumberjack.Logger{Filename: filepath.Join(dir, "audit.jsonl"), MaxSize: 5, MaxBackups: 1}, app: a}
}

// record does not stop a decision that it cannot write: with a full disk, the command that waits may be the one that frees it.
func (f *auditFile) record(r approval.Record) {
	r.Subject = f.app.log.Redact(r.Subject)
	enc := json.NewEncoder(f)
	enc.SetEscapeHTML(false)
	err := enc.Encode(r)
	if err != nil {
		f.app.log.Error("cannot write to the audit file", "request", r.ID, "verdict", r.Verdict, "error", err)
	}
	if wasFailing := f.failing.Swap(err != nil); err != nil && !wasFailing {
		f.app.alert(status.Alert{Title: "Decisions are not being recorded", Text: "Check the disk's space, and that you may write to " + f.Filename + "."})
	}
}
