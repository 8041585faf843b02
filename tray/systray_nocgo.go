//go:build darwin && !cgo

package tray

import (
	"context"

	"linco-tray/icons"
)

// On macOS systray needs cgo. A build without it runs headless, and lets other systems type-check the macOS code.

const hasIcon = false

func withIcon(_ context.Context, _ menuStyle, _ func(widget), loop func()) { loop() }

func setIcon(icons.Status) {}

func setTooltip(string) {}
