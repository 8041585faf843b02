package tray

import (
	"context"
	"log/slog"
)

// Run must be called on the main goroutine, and returns when ctx ends. It draws nothing yet.
func Run(ctx context.Context, _ Backend, _ *slog.Logger) { <-ctx.Done() }
