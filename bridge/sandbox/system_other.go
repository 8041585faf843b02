//go:build !linux && !darwin

package sandbox

import "errors"

var errNone = errors.New("linco-tray has no sandbox for this system. On Windows, run it inside WSL 2 to get one.")

func probe() error { return errNone }

type system struct{}

func (*system) prepare(*Sandbox, Rules, string) ([]string, string, error) { return nil, "", errNone }
func (*system) temp(*Sandbox) string                                      { return "" }
func (*system) idle() bool                                                { return true }
func (*system) hasJobs() bool                                             { return false }
func (*system) close()                                                    {}

// HasBubblewrap is false: that is a Linux program.
func HasBubblewrap() bool { return false }
