package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
)

// Records returns all decisions that are still kept, latest first. It leaves out a line that cannot be read, such as
// one that is being written.
func (f *File) Records() ([]approval.Record, error) {
	dir, name := filepath.Split(f.Filename)
	names, _ := fs.Glob(os.DirFS(dir), strings.TrimSuffix(name, ".jsonl")+"-*.jsonl") // named by their time, so oldest first
	var records []approval.Record
	for _, name := range append(names, name) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("The audit could not be read: %w", err)
		}
		for line := range bytes.Lines(data) {
			var r approval.Record
			if json.Unmarshal(line, &r) == nil {
				records = append(records, r)
			}
		}
	}
	slices.Reverse(records)
	return records, nil
}
