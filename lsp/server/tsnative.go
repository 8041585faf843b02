package server

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// nativeTypeScript is the server that is part of TypeScript from version 7 on. It answers pulls and has no watcher of its
// own. It tells neither which files it has read nor whether its configuration is sound, so the compiler is asked for both.
type nativeTypeScript struct {
	generic
	faulty   map[string]bool // whether a configuration file has errors, once known
	packages map[string]bool // that the open files have imported
	listed   []string        // files that the compiler reads, until they are followed
	restart  bool
}

var importedName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:from|import|require|types=)[ (]*["']([^"'\n]+)`)
})

func (*nativeTypeScript) launch(*Server) launch {
	// Otherwise it calls an unused variable a warning, even where the configuration makes tsc fail on it.
	strict := protocol.Object{"reportStyleChecksAsWarnings": false}
	return launch{options: protocol.Object{"userPreferences": strict, "js/ts": strict, "typescript": strict}, dropsBOM: true}
}

func (*nativeTypeScript) concerns(path string) bool { return concernsTypeScript(path) }

func (n *nativeTypeScript) note(s *Server, changes disk.Changes) {
	for path := range changes {
		n.restart = n.restart || disk.IsPackage(path) || configuresTypeScript(s, path)
	}
}

func (n *nativeTypeScript) catchUp(context.Context, *Server) error {
	if n.restart {
		return ErrRestart
	}
	return nil
}

func (n *nativeTypeScript) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	report, err := s.Conn.pull(ctx, doc)
	if err == nil {
		err = n.enter(ctx, s, doc)
	}
	if err == nil && n.faulty[doc.project] {
		return report.doubted(faultyTypeScript), nil
	}
	return report, err
}

// enter finds a document's project, and checks that project's configuration once.
func (n *nativeTypeScript) enter(ctx context.Context, s *Server, doc *Doc) error {
	if doc.project != "" {
		return nil
	}
	var info struct{ ConfigFilePath string }
	if err := s.Conn.Call(ctx, "custom/projectInfo", protocol.Object{"textDocument": doc.ID()}, &info); err != nil {
		return err
	}
	project := filepath.FromSlash(info.ConfigFilePath)
	if filepath.Ext(project) != ".json" {
		project = doc.Path // a loose file
	}
	if _, known := n.faulty[project]; !known {
		n.importsMore(s, doc)
		if err := n.list(ctx, s, project); err != nil {
			return err
		}
	}
	doc.project = project
	return nil
}

// importsMore reports whether a document imports something from beyond the project that none has so far.
func (n *nativeTypeScript) importsMore(s *Server, doc *Doc) bool {
	before := len(n.packages)
	for _, match := range importedName().FindAllStringSubmatch(doc.Text.Raw, -1) {
		if path := filepath.Join(filepath.Dir(doc.Path), match[1]); match[1][0] != '.' {
			n.packages[strings.Clone(match[1])] = true
		} else if !s.Sources.feed.Follows(filepath.Dir(path)) || disk.Real(path) != path {
			n.packages[path] = true
		}
	}
	return len(n.packages) > before
}

// list has the compiler name a project's files, which it does without checking their types.
func (n *nativeTypeScript) list(ctx context.Context, s *Server, project string) error {
	args, configured := []string{"--ignoreConfig", "--allowJs", project}, filepath.Ext(project) == ".json"
	if configured {
		args = []string{"--project", project}
	}
	cmd, err := s.program.command(ctx, s.program.argv(append(args, "--listFilesOnly", "--pretty", "false")...))
	if err != nil {
		return err
	}
	printed, err := s.program.output(ctx, cmd)
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
		return s.Conn.unfinished()
	}
	faulty := false
	for line := range strings.Lines(printed) {
		// It also prints the sources' syntax errors, each after its file's name.
		if place, _, isError := strings.Cut(line, "error TS"); isError {
			faulty = faulty || place == "" || strings.Contains(place, ".json(")
		} else if path := filepath.FromSlash(strings.TrimSpace(line)); filepath.IsAbs(path) {
			n.listed = append(n.listed, path)
		}
	}
	n.faulty[project] = faulty && configured
	return nil
}

func (n *nativeTypeScript) follow(ctx context.Context, s *Server, since time.Time) error {
	grown := map[string]bool{}
	for _, doc := range s.Docs.unscanned() {
		if n.importsMore(s, doc) && doc.project != "" {
			grown[doc.project] = true
		}
	}
	for project := range grown {
		if err := n.list(ctx, s, project); err != nil {
			n.restart = true
			return err
		}
	}
	followTypeScript(s, n.listed, since)
	n.listed = nil
	return nil
}
