package server

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/host"
	"linco-tray/lsp/protocol"
)

// gopls answers each request from the state that the notifications before it left, and loads what that needs.
type gopls struct {
	refused  bool // it could not load a file, and will not try again when the module is mended
	restart  bool
	followed bool // the modules that go.mod and go.work now name
}

func (*gopls) launch(s *Server) launch {
	// It is always asked, so the checks of the whole workspace that it would make unasked are put off.
	options := protocol.Object{"pullDiagnostics": true, "diagnosticsTrigger": "Save", "diagnosticsDelay": "1h"}
	if s.Tags != "" {
		options["buildFlags"] = []string{"-tags=" + s.Tags}
	}
	l := launch{env: []string{host.NoGoTelemetry}, options: options, noticeIsSave: true, describe: changedLines}
	if s.Offline {
		l.env = append(l.env, "GOTOOLCHAIN=local")
	}
	return l
}

// choosesGoProxy reports whether the user's environment says where modules may be asked for. A server does not inherit
// that, and would send the names of private modules to the public proxy.
func choosesGoProxy(ctx context.Context, runner host.Runner, program string) bool {
	cmd, err := runner.Command(ctx, program)
	return err != nil || slices.ContainsFunc(cmd.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return value != "" && slices.Contains([]string{"GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"}, name)
	})
}

func (*gopls) concerns(path string) bool {
	name := filepath.Base(path)
	return name == "go.mod" || name == "go.sum" || name == "go.work"
}

func (g *gopls) note(_ *Server, changes disk.Changes) {
	for path := range changes {
		g.restart = g.restart || g.refused && g.concerns(path)
		g.followed = g.followed && !g.concerns(path)
	}
}

func (g *gopls) catchUp(context.Context, *Server) error {
	if g.restart {
		return ErrRestart
	}
	return nil
}

// follow follows the modules outside the repository that a go.work uses or a go.mod puts in another's place.
func (g *gopls) follow(_ context.Context, s *Server, since time.Time) error {
	if g.followed {
		return nil
	}
	g.followed = true
	seen := map[string]bool{}
	for modules := []string{s.Root}; len(modules) > 0; modules = modules[1:] {
		work, _ := disk.Read(filepath.Join(modules[0], "go.work"))
		mod, _ := disk.Read(filepath.Join(modules[0], "go.mod"))
		for word := range strings.FieldsSeq(work + " " + mod) {
			word = strings.Trim(word, `"`)
			dir := disk.Absolute(modules[0], word)
			if !strings.HasPrefix(word, ".") && !filepath.IsAbs(word) || seen[dir] || !disk.Exists(dir, "go.mod") {
				continue
			}
			if seen[dir], modules = true, append(modules, dir); !s.Sources.feed.Follows(dir) {
				s.Sources.outside.AddBelow(disk.Real(dir), since)
			}
		}
	}
	return nil
}

func (g *gopls) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	report, err := s.Conn.pull(ctx, doc)
	if _, refused := errors.AsType[*Refusal](err); refused {
		g.refused = true
		return nil, s.Conn.unchecked()
	}
	if err != nil || !strings.Contains(doc.Text.Raw, `"embed"`) {
		return report, err
	}
	return checkEmbeds(doc, report)
}

// checkEmbeds makes up for gopls looking for embedded files only when it first loads a package.
func checkEmbeds(doc *Doc, report *Report) (*Report, error) {
	for line := range strings.Lines(doc.Text.Raw) {
		patterns, embeds := strings.CutPrefix(strings.TrimSpace(line), "//go:embed ")
		if !embeds || strings.ContainsAny(patterns, "\"`") {
			continue
		}
		for pattern := range strings.FieldsSeq(patterns) {
			matches, _ := fs.Glob(os.DirFS(filepath.Dir(doc.Path)), strings.TrimPrefix(pattern, "all:"))
			missed := slices.ContainsFunc(report.Findings, func(d protocol.Diagnostic) bool {
				return strings.Contains(d.Message, "pattern "+pattern+": no matching files")
			})
			if len(matches) > 0 && missed {
				return nil, ErrRestart
			}
			if len(matches) == 0 && !missed {
				return report.doubted("A go:embed pattern in it matches no file. Run `go build`."), nil
			}
		}
	}
	return report, nil
}

// changedLines describes an edit without the lines before and after it, which both sides would spend longer on than
// on the edit. To gopls only a line feed ends a line.
func changedLines(old, now string) protocol.Object {
	if !strings.HasSuffix(old, "\n") {
		return protocol.Object{"text": now}
	}
	var span protocol.Range
	for line := range strings.Lines(old) {
		if !strings.HasPrefix(now, line) {
			break
		}
		old, now = old[len(line):], now[len(line):]
		span.Start.Line++
	}
	for old != "" {
		cut := strings.LastIndexByte(old[:len(old)-1], '\n') + 1
		rest, same := strings.CutSuffix(now, old[cut:])
		if !same {
			break
		}
		old, now = old[:cut], rest
	}
	span.End.Line = span.Start.Line + strings.Count(old, "\n")
	return protocol.Object{"range": span, "text": now}
}

// A FileResult is the outcome of checking one file.
type FileResult struct {
	Doc    *Doc
	Report *Report
	Err    error
}

// DiagnoseEach is Diagnose for files that will not be asked about again, in their order. gopls checks them without
// opening them, which is far quicker, and several at once.
func (s *Server) DiagnoseEach(ctx context.Context, paths []string) iter.Seq2[string, FileResult] {
	const atOnce = 8
	return func(yield func(string, FileResult) bool) {
		for some := range slices.Chunk(paths, atOnce) {
			results := make([]FileResult, len(some))
			var pulls sync.WaitGroup
			for i, path := range some {
				if s.Route.Dialect != catalog.Gopls || s.Docs.open[path] != nil {
					continue
				}
				// Embedded files, and bytes that are not UTF-8, take the second look that Diagnose gives them.
				if text, err := s.Docs.Read(path); err == nil && !strings.Contains(text.Raw, `"embed"`) && utf8.ValidString(text.Raw) {
					g := &results[i]
					g.Doc = &Doc{Path: path, Text: text}
					pulls.Go(func() { g.Report, g.Err = s.Conn.pull(ctx, g.Doc) })
				}
			}
			pulls.Wait()
			for i, g := range results {
				if g.Report == nil && (g.Err == nil || ctx.Err() == nil) {
					g.Doc, g.Report, g.Err = s.Diagnose(ctx, some[i])
					s.Docs.Trim()
				}
				if !yield(some[i], g) {
					return
				}
			}
		}
	}
}

func (*gopls) load(context.Context, *Server, *Doc, string) error { return nil }

// GoPackage returns the name in a Go file's package clause.
func GoPackage(text string) string {
	_, clause, _ := strings.Cut("\n"+strings.TrimPrefix(text, protocol.BOM), "\npackage ")
	return protocol.Widen(clause, 0, 0)
}
