package server

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// keptOpen is how many documents stay open between operations.
const keptOpen = 24

// Doc is a file that the server has open.
type Doc struct {
	Path    string
	Text    protocol.Text
	Version int

	info    fs.FileInfo // of the file before it was read
	used    int
	parsed  int    // the version that Intelephense or jdtls is known to have parsed
	scanned int    // the version whose imports are followed
	stale   bool   // it must be closed and opened again before the server sees a change
	project string // the TypeScript project that holds it, once known
}

// ID is the document's name in a request.
func (d *Doc) ID() protocol.Object { return protocol.Object{"uri": protocol.URI(d.Path)} }

// At returns the parameters of a request about a position.
func (d *Doc) At(p protocol.Position) protocol.Object {
	return protocol.Object{"textDocument": d.ID(), "position": p}
}

// Docs are the documents that a server has open.
type Docs struct {
	conn    *Conn
	launch  launch
	generic bool // the server has no dialect of its own

	open      map[string]*Doc
	closed    map[string]bool   // documents whose closing may still be answered with an empty publication
	pretended map[string]string // content that stands in for the disk's
	clock     int               // numbers versions and uses of documents
}

// Read returns a file's text as the server should have it.
func (d *Docs) Read(path string) (protocol.Text, error) {
	raw, err := d.raw(path)
	return d.launch.Text(raw), err
}

func (d *Docs) raw(path string) (string, error) {
	if raw, ok := d.pretended[path]; ok {
		return raw, nil
	}
	return disk.Read(path)
}

// Version returns the version of a document, or 0 if it is not open.
func (d *Docs) Version(path string) int {
	if doc := d.open[path]; doc != nil {
		return doc.Version
	}
	return 0
}

func (d *Docs) reload(doc *Doc) {
	doc.info, _ = os.Lstat(doc.Path)
	raw, err := d.raw(doc.Path)
	if err != nil {
		d.close(doc)
	} else if raw != doc.Text.Raw {
		d.change(doc, raw)
	}
}

// change sends a document's new content.
func (d *Docs) change(doc *Doc, raw string) {
	old := doc.Text.Raw
	doc.Text = d.launch.Text(raw)
	change := protocol.Object{"text": doc.Text.Body()}
	if d.launch.describe != nil {
		change = d.launch.describe(old, raw)
	}
	d.number(doc)
	d.conn.notify("textDocument/didChange", protocol.Object{
		"textDocument":    protocol.Object{"uri": protocol.URI(doc.Path), "version": doc.Version},
		"contentChanges":  []protocol.Object{change},
		"wantDiagnostics": true, // makes clangd publish for this very version
	})
}

// number gives a document a version that none has had, so that no late publication can match it.
func (d *Docs) number(doc *Doc) {
	d.clock++
	doc.Version = d.clock
	d.conn.inbox.update(func() {
		d.conn.inbox.versions[doc.Path] = doc.Version
		if !d.launch.checksDisk {
			delete(d.conn.inbox.published, doc.Path)
		}
	})
}

// Open returns a document, opening it if need be.
func (d *Docs) Open(ctx context.Context, path string) (*Doc, error) {
	doc := d.open[path]
	if doc != nil && doc.stale {
		d.close(doc)
		doc = nil
	}
	if doc == nil {
		info, _ := os.Lstat(path)
		text, err := d.Read(path)
		if err != nil {
			return nil, err
		}
		if d.closed[path] {
			if d.conn.roundTrip(ctx); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			clear(d.closed)
		}
		doc = &Doc{Path: path, Text: text, info: info}
		d.announce(doc)
	}
	d.clock++
	doc.used = d.clock
	return doc, nil
}

// announce tells the server that a document is open.
func (d *Docs) announce(doc *Doc) {
	d.open[doc.Path] = doc
	d.number(doc)
	d.conn.notify("textDocument/didOpen", protocol.Object{"textDocument": protocol.Object{
		"uri": protocol.URI(doc.Path), "languageId": d.conn.route.Language(doc.Path), "version": doc.Version, "text": doc.Text.Body(),
	}})
}

func (d *Docs) close(doc *Doc) {
	delete(d.open, doc.Path)
	d.conn.inbox.update(func() {
		delete(d.conn.inbox.versions, doc.Path)
		if !d.launch.checksDisk {
			delete(d.conn.inbox.published, doc.Path)
		}
	})
	if d.generic && !d.conn.pulls() {
		d.closed[doc.Path] = true
	}
	d.conn.notify("textDocument/didClose", protocol.Object{"textDocument": doc.ID()})
}

// Paths returns the paths of the open documents.
func (d *Docs) Paths() []string { return slices.Sorted(maps.Keys(d.open)) }

// unscanned returns the documents that were opened or changed since the last call.
func (d *Docs) unscanned() (docs []*Doc) {
	for _, doc := range d.open {
		if doc.scanned != doc.Version {
			docs, doc.scanned = append(docs, doc), doc.Version
		}
	}
	return docs
}

// Trim closes all but the most recently used documents.
func (d *Docs) Trim() {
	if len(d.open) <= keptOpen {
		return
	}
	docs := slices.SortedFunc(maps.Values(d.open), func(a, b *Doc) int { return cmp.Compare(b.used, a.used) })
	for _, doc := range docs[keptOpen:] {
		if _, held := d.pretended[doc.Path]; !held {
			d.close(doc)
		}
	}
}

// Release closes a document. While gopls has a file of another platform open, it keeps that whole build loaded.
func (d *Docs) Release(path string) {
	if doc := d.open[path]; doc != nil {
		d.close(doc)
	}
}
