// Package audit records each decision: what was asked, when, and who or which mode answered.
package audit

import (
	"encoding/json"
	"path/filepath"
	"sync/atomic"

	"gopkg.in/natefinch/lumberjack.v2"

	"linco-tray/app/logs"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

// File records each decision as a line of JSON, in at most two private files of 5 MiB.
type File struct {
	lumberjack.Logger
	log     *logs.Log
	alert   func(status.Alert)
	failing atomic.Bool
}

// Open does no I/O. Trouble with writing goes to the log and to alert.
func Open(dir string, log *logs.Log, alert func(status.Alert)) *File {
	return &File{Logger: lumberjack.Logger{Filename: filepath.Join(dir, "audit.jsonl"), MaxSize: 5, MaxBackups: 1}, log: log, alert: alert}
}

// Record does not stop a decision that it cannot write: with a full disk, the command that waits may be the one that frees it.
func (f *File) Record(r approval.Record) {
	r.Subject = f.log.Redact(r.Subject)
	enc := json.NewEncoder(f)
	enc.SetEscapeHTML(false)
	err := enc.Encode(r)
	if err != nil {
		f.log.Error("cannot write to the audit file", "request", r.ID, "verdict", r.Verdict, "error", err)
	}
	if wasFailing := f.failing.Swap(err != nil); err != nil && !wasFailing {
		f.alert(status.Alert{Title: "Decisions are not being recorded", Text: "Check the disk's space, and that you may write to " + f.Filename + "."})
	}
}
