// Package audit records each decision: what was asked, when, and who or which mode answered.
package audit

import (
	"encoding/json"
	"errors"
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
	err := f.write(r)
	if err != nil {
		f.log.Error("cannot write to the audit file", "request", r.ID, "verdict", r.Verdict, "error", err)
	}
	if wasFailing := f.failing.Swap(err != nil); err != nil && !wasFailing {
		f.alert(status.Alert{Title: "Decisions are not being recorded", Text: "Check the disk's space, and that you may write to " + f.Filename + "."})
	}
}

// Append records a decision of the command line, whether or not the app runs.
func Append(dir string, r approval.Record) error { return Open(dir, nil, nil).write(r) }

// write closes the file each time. Lumberjack does not append to one that it has just made, and would write over
// another process's lines.
func (f *File) write(r approval.Record) error {
	enc := json.NewEncoder(f)
	enc.SetEscapeHTML(false)
	return errors.Join(enc.Encode(r), f.Close())
}
