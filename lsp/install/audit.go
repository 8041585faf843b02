package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"linco-tray/lsp/fault"
)

const keptRecords = 200

// Record is one line of the audit. It holds only our own words.
type Record struct {
	Time      time.Time `json:"time"`
	Recipe    string    `json:"recipe"`
	Automatic bool      `json:"automatic"`
	Lock      string    `json:"lockSha256"`
	Outcome   string    `json:"outcome"` // "installed", or the error
}

func (in *Installer) auditPath() string { return filepath.Join(in.dir, "audit.jsonl") }

// Audit returns the latest installations, oldest first.
func (in *Installer) Audit() ([]Record, error) {
	data, err := os.ReadFile(in.auditPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Record
	for line := range bytes.Lines(data) {
		var r Record
		if json.Unmarshal(line, &r) == nil {
			records = append(records, r)
		}
	}
	return records, nil
}

// record adds to the audit. It can fail only where the installation itself has failed to write.
func (in *Installer) record(r recipe, automatic bool, outcome error) {
	lock := flock.New(filepath.Join(in.dir, "locks", "audit"))
	if lock.Lock() != nil {
		return
	}
	defer lock.Close()
	entry := Record{time.Now().UTC().Truncate(time.Second), r.name, automatic, r.digest(), "installed"}
	if outcome != nil {
		entry.Outcome = fault.Public(outcome).Sentence()
	}
	records, _ := in.Audit()
	records = append(records, entry)
	var lines bytes.Buffer
	for _, record := range records[max(0, len(records)-keptRecords):] {
		_ = json.NewEncoder(&lines).Encode(record)
	}
	_ = in.files.Replace(in.auditPath(), lines.Bytes(), 0o600)
}
