//go:build !linux

package gauge

import "errors"

// CPU can be read only on Linux.
func (Process) CPU() (float64, error) { return 0, errors.ErrUnsupported }
