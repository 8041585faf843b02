package disk

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"linco-tray/lsp/protocol"
)

// Words finds the files that mention a name. It reads each file once and keeps a Bloom filter of its
// identifiers, a thirty-second of its size, so that a later search reads only likely files.
// It is not safe for concurrent use.
type Words struct {
	seed    maphash.Seed
	filters map[string][]uint64 // nil for a file not yet read
}

// NewWords returns an index of the files.
func NewWords(paths []string) *Words {
	w := &Words{maphash.MakeSeed(), make(map[string][]uint64, len(paths))}
	for _, path := range paths {
		w.filters[path] = nil
	}
	return w
}

// Update takes note of a change.
func (w *Words) Update(path string, kind Kind) {
	if kind == Deleted {
		delete(w.filters, path)
	} else {
		w.filters[path] = nil
	}
}

// Find returns, in order, the files that hold the word, less those to skip. What it read before ctx ended is kept.
func (w *Words) Find(ctx context.Context, word string, skip func(path string) bool) ([]string, error) {
	var hashes []uint64
	for part := range Identifiers(word) {
		hashes = append(hashes, maphash.String(w.seed, part))
	}
	var paths []string
	for path, filter := range w.filters {
		if filter != nil && !mayHold(filter, hashes) || skip(path) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		text, _ := Read(path) // what cannot be read mentions nothing
		if filter == nil {
			w.filters[path] = w.filter(text)
		}
		if protocol.FindWord(text, word) >= 0 {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths, nil
}

func (w *Words) filter(text string) []uint64 {
	filter := make([]uint64, len(text)/256+2)
	for word := range Identifiers(text) {
		for _, bit := range probes(maphash.String(w.seed, word), len(filter)) {
			filter[bit/64] |= 1 << (bit % 64)
		}
	}
	return filter
}

func mayHold(filter, hashes []uint64) bool {
	for _, hash := range hashes {
		for _, bit := range probes(hash, len(filter)) {
			if filter[bit/64]&(1<<(bit%64)) == 0 {
				return false
			}
		}
	}
	return true
}

func probes(hash uint64, words int) [3]uint64 {
	bits := uint64(words) * 64
	return [3]uint64{hash % bits, (hash >> 21) % bits, (hash >> 42) % bits}
}

// Identifiers yields the runs of ASCII letters, digits and underscores.
func Identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) {
				if c := text[i]; c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' {
					continue
				}
			}
			if i > start && !yield(text[start:i]) {
				return
			}
			start = i + 1
		}
	}
}
