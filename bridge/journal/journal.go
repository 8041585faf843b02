// Package journal remembers, across a crash, which messages were taken and which outcomes are still owed.
//
// It is one file of JSON lines that only grows, until it is rewritten without what is over. Lines are not synced:
// they survive the death of this program, while a power cut may lose the last few seconds.
package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/safefile"
)

const (
	keepIDs  = 48 * time.Hour
	keepOwed = 7 * 24 * time.Hour
	// maxIDs bounds memory under a flood. It is more than a message every two seconds for all of keepIDs.
	maxIDs = 100_000
	// slack is how much the file may grow, beyond a quarter of its size, before it is rewritten.
	slack = 64 << 10
	// idLine is the size of a line that holds only a key and its time.
	idLine = 57
)

// ErrRepeat is Begin's answer to a message that was taken before.
var ErrRepeat = errors.New("the message was already taken")

// Entry is a message whose outcome has not provably arrived. End is nil if it has none yet.
type Entry struct {
	Channel string        `json:"channel,omitempty"`
	Turn    *channel.Turn `json:"turn,omitempty"`
	End     *event.End    `json:"end,omitempty"`
}

// line changes what is known of one key. With nothing but the key, it says that nothing more is owed.
type line struct {
	Key key   `json:"key"`
	At  int64 `json:"at,omitempty"` // when the message was taken, in Unix microseconds
	Entry
}

// Journal is safe for concurrent use. When a write fails it still keeps track in memory.
type Journal struct {
	path string

	mu     sync.Mutex
	file   *os.File // opened by the first write
	size   int
	base   int  // the size after the last rewrite, or about what one would leave
	behind bool // the file lacks a line or ends in half of one, so only a rewrite can mend it
	seen   map[key]int64
	owed   map[key]*Entry
}

// Open reads the journal at path, which need not exist.
func Open(path string) (*Journal, error) {
	data, err := safefile.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	j := &Journal{path: path, seen: make(map[key]int64, min(len(data)/idLine, maxIDs)), owed: map[key]*Entry{}}
	expired := time.Now().Add(-keepIDs).UnixMicro()
	for raw := range bytes.Lines(data) {
		var l line
		if json.Unmarshal(raw, &l) == nil {
			if j.apply(l); l.At > expired {
				j.base += idLine
			}
		}
	}
	j.size, j.behind = len(data), len(data) > 0 && data[len(data)-1] != '\n'
	return j, nil
}

// Begin records that a message was taken.
func (j *Journal) Begin(channelID string, turn channel.Turn) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	key, now := keyOf(channelID, turn.ID), time.Now()
	if at, ok := j.seen[key]; j.owed[key] != nil || ok && now.Sub(time.UnixMicro(at)) < keepIDs {
		return ErrRepeat
	}
	return j.write(line{Key: key, At: now.UnixMicro(), Entry: Entry{Channel: channelID, Turn: &turn}})
}

// Reroute replaces the turn of a message that is still owed its outcome.
func (j *Journal) Reroute(channelID string, turn channel.Turn) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	key := keyOf(channelID, turn.ID)
	owed := j.owed[key]
	if owed == nil {
		return nil
	}
	return j.write(line{Key: key, Entry: Entry{Channel: channelID, Turn: &turn, End: owed.End}})
}

// End records a message's outcome.
func (j *Journal) End(channelID, turnID string, end event.End) error {
	return j.update(line{Key: keyOf(channelID, turnID), Entry: Entry{End: &end}})
}

// Delivered records that nothing more is owed for a message.
func (j *Journal) Delivered(channelID, turnID string) error {
	return j.update(line{Key: keyOf(channelID, turnID)})
}

func (j *Journal) update(l line) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.owed[l.Key] == nil {
		return nil
	}
	return j.write(l)
}

// Owed lists a channel's entries in the order that their messages came.
func (j *Journal) Owed(channelID string) []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	var entries []Entry
	for _, key := range j.oldestFirst(slices.Collect(maps.Keys(j.owed))) {
		if e := j.owed[key]; e.Channel == channelID {
			entries = append(entries, *e)
		}
	}
	return entries
}

// Close makes a last attempt to write what the file lacks.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closeFile()
	if j.behind {
		return j.rewrite()
	}
	return nil
}

func (j *Journal) apply(l line) {
	if l.At != 0 {
		j.seen[l.Key] = l.At
	}
	switch {
	case l.Turn != nil:
		j.owed[l.Key] = &l.Entry
	case l.End == nil:
		delete(j.owed, l.Key)
	case j.owed[l.Key] != nil:
		j.owed[l.Key].End = l.End
	}
}

func (j *Journal) write(l line) error {
	j.apply(l)
	var err error
	if j.behind || j.size > j.base+j.base/4+slack {
		err = j.rewrite()
	} else {
		err = j.append(l)
	}
	j.behind = err != nil
	return err
}

func (j *Journal) append(l line) (err error) {
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	n, err := j.file.Write(append(data, '\n'))
	j.size += n
	return err
}

func (j *Journal) rewrite() error {
	j.forget()
	j.closeFile()
	size := 0
	err := safefile.Stream(j.path, 0o600, func(file io.Writer) error {
		out := bufio.NewWriterSize(file, 32<<10) // the owed answers may be many megabytes
		enc := json.NewEncoder(counter{out, &size})
		for key, at := range j.seen {
			l := line{Key: key, At: at}
			if e := j.owed[key]; e != nil {
				l.Entry = *e
			}
			if err := enc.Encode(l); err != nil {
				return err
			}
		}
		return out.Flush()
	})
	if err == nil {
		j.size, j.base = size, size
	}
	return err
}

type counter struct {
	io.Writer
	total *int
}

func (c counter) Write(p []byte) (int, error) {
	*c.total += len(p)
	return c.Writer.Write(p)
}

// forget drops what is too old, and the oldest ids beyond maxIDs.
func (j *Journal) forget() {
	keys := slices.Collect(maps.Keys(j.seen))
	if len(keys) > maxIDs {
		j.oldestFirst(keys)
	}
	for i, key := range keys {
		age := time.Since(time.UnixMicro(j.seen[key]))
		if owed := j.owed[key] != nil && age < keepOwed; !owed && (age >= keepIDs || len(keys)-i > maxIDs) {
			delete(j.seen, key)
			delete(j.owed, key)
		}
	}
}

func (j *Journal) oldestFirst(keys []key) []key {
	slices.SortFunc(keys, func(a, b key) int { return cmp.Compare(j.seen[a], j.seen[b]) })
	return keys
}

func (j *Journal) closeFile() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}
