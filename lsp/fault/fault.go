// Package fault holds the errors that users and agents see: a stable code and a short next step.
package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Code names a kind of failure. Scripts may rely on the values.
type Code string

// The codes.
const (
	Untrusted           Code = "untrusted_project"
	InvalidInput        Code = "invalid_input"
	InvalidSettings     Code = "invalid_settings"
	Incomplete          Code = "rename_incomplete"
	InvalidFile         Code = "invalid_file"
	Unavailable         Code = "server_unavailable"
	Disabled            Code = "server_disabled"
	CapabilityMissing   Code = "capability_missing"
	DiagnosticsTimedOut Code = "diagnostics_timed_out"
	NotLoaded           Code = "project_not_loaded"
	InstallFailed       Code = "install_failed"
	Denied              Code = "denied"
	RuntimeFailed       Code = "runtime_failed"
	Cancelled           Code = "cancelled"
)

// Error is a failure that is safe to show.
type Error struct {
	Code Code
	Hint string
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Hint }

// Sentence words the failure for a person: what to do comes first, and the most exact code last.
func (e *Error) Sentence() string {
	code, text := string(e.Code), e.Hint
	if cause, rest, _ := strings.Cut(text, ". "); strings.Contains(cause, "_") && !strings.Contains(cause, " ") {
		code, text = cause, rest
	}
	return strings.ReplaceAll(text, "lsp_status", "`linco-tray lsp status`") + " (" + code + ")"
}

// New returns an Error. Outside text among the arguments must have passed a Scrubber.
func New(code Code, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Public returns what may be shown of an error. The text of any but our own is dropped,
// because the system and other programs put paths and secrets in theirs.
func Public(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(Cancelled, "The request was stopped before it finished.")
	}
	return New(RuntimeFailed, "The request failed. Try again, and check lsp_status if it fails again.")
}

// Is reports whether err has the code.
func Is(err error, code Code) bool { return err != nil && Public(err).Code == code }
