package web

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"linco-tray/bridge/safefile"
)

// openTabs keeps a file for as long as a tab is connected. If the app quits or crashes meanwhile the file stays,
// and tells the next start to serve the page again, on the port where the tab is looking for it.
type openTabs struct {
	file string
	log  *slog.Logger

	mu    sync.Mutex
	count int
}

// enter counts a tab in, and its result counts it out. Neither changes the file once serving has ended.
func (o *openTabs) enter(serving context.Context, configured, actual int) (leave func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.count++; serving.Err() == nil {
		if err := safefile.WriteFile(o.file, fmt.Appendln(nil, configured, actual)); err != nil {
			o.log.Warn("cannot note that a tab of the test page is open", "error", err)
		}
	}
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.count--; o.count == 0 && serving.Err() == nil {
			o.forget()
		}
	}
}

// end ends serving at a moment when the file is not being changed.
func (o *openTabs) end(serving context.CancelFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	serving()
}

// take returns the port on which a tab was left, unless another has been configured since. The tab must come back
// to be remembered again.
func (o *openTabs) take(configured int) (port int, found bool) {
	data, _ := os.ReadFile(o.file)
	o.forget()
	var then int
	_, err := fmt.Sscan(string(data), &then, &port)
	return port, err == nil && then == configured
}

func (o *openTabs) forget() {
	if err := os.Remove(o.file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		o.log.Warn("cannot note that no tab of the test page is open", "error", err)
	}
}
