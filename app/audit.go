package app

import (
	"encoding/json"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"linco-tray/app/logs"
	"linco-tray/bridge/approval"
)

// auditFile records each decision as a line of JSON, in at most two private files of 5 MiB.
type auditFile struct {
	lumberjack.Logger
	log *logs.Log
}

func openAudit(dir string, log *logs.Log) *auditFile {
	return &auditFile{Logger: lumberjack.Logger{Filename: filepath.Join(dir, "audit.jsonl"), MaxSize: 5, MaxBackups: 1}, log: log}
}

func (f *auditFile) record(r approval.Record) {
	r.Subject = f.log.Redact(r.Subject)
	enc := json.NewEncoder(f)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(r); err != nil {
		f.log.Error("cannot write to the audit file", "request", r.ID, "verdict", r.Verdict, "error", err)
	}
}
