package changes

import (
	"bytes"
	"context"
	_ "embed"
	"html/template"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/checkpoint"
	"linco-tray/bridge/render/highlight"
)

// colouring is how long syntax colours may take. After it, lines are only marked as added or removed.
const colouring = 500 * time.Millisecond

//go:embed diff.html
var pageSource string

// shown is a report as the HTML file and the page's view draw it.
type shown struct {
	Heading   string      `json:"heading"`
	Files     []shownFile `json:"files"`
	Uncovered []string    `json:"uncovered"`
}

type shownFile struct {
	Name  string           `json:"name"`
	About string           `json:"about"`
	Lines []highlight.Line `json:"lines"`
}

func (r *diffReport) show(ctx context.Context) shown {
	ctx, cancel := context.WithTimeout(ctx, colouring)
	defer cancel()
	s := shown{Heading: r.heading(), Files: make([]shownFile, len(r.files)), Uncovered: append([]string{}, r.uncovered...)}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range r.files {
		group.Go(func() error {
			s.Files[i] = showFile(ctx, f)
			return nil
		})
	}
	_ = group.Wait()
	return s
}

func showFile(ctx context.Context, f checkpoint.File) shownFile {
	file := shownFile{Name: approval.Visible(f.Name), About: about(f, approval.Visible), Lines: []highlight.Line{}}
	if f.Diff != "" {
		const heading = 2 // lines, which tell the language
		file.Lines = highlight.Diff(ctx, approval.Visible(strings.ReplaceAll(f.Diff, "\r\n", "\n")))[heading:]
	}
	return file
}

// html returns one file that needs nothing else, and runs no script.
func (r *diffReport) html(ctx context.Context) ([]byte, error) {
	page, err := template.New("diff").Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, r.show(ctx))
	return out.Bytes(), err
}
