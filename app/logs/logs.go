// Package logs writes the app's log: JSON lines in private files of bounded size, without credentials.
package logs

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"
)

// The log takes at most (1 + oldFiles) × fileMiB on disk.
const (
	fileMiB  = 5
	oldFiles = 3
)

// Log is the app's logger. Its methods are safe for concurrent use.
type Log struct {
	*slog.Logger
	Redactor
	level slog.LevelVar
	file  *lumberjack.Logger
}

// File is the path of the current log in a folder.
func File(dir string) string { return filepath.Join(dir, "linco-tray.log") }

// Open starts logging to a folder, which it creates.
func Open(dir string, level slog.Level, secrets []string) (*Log, error) {
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.Chmod(dir, 0o700) // linco-connect leaves it open to all
	}
	if err != nil {
		return nil, fmt.Errorf("Cannot create the log folder: %w", err)
	}
	l := &Log{file: &lumberjack.Logger{Filename: File(dir), MaxSize: fileMiB, MaxBackups: oldFiles}}
	l.SetLevel(level)
	l.SetSecrets(secrets)
	l.Logger = slog.New(slog.NewJSONHandler(l.file, &slog.HandlerOptions{Level: &l.level, ReplaceAttr: l.attr}))
	return l, nil
}

// SetLevel changes the least level that is written.
func (l *Log) SetLevel(level slog.Level) { l.level.Set(level) }

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }
