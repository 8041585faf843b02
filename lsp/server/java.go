package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// java drives Eclipse's jdtls. It publishes after pauses and without versions, but has a command that checks one file
// and publishes the result before it replies.
type java struct {
	pending bool // it may not have worked through the notices yet
	probes  int
	indexed bool // it has answered a check, which at first waits for its index
	restart bool
}

// prepare gives the server a folder of its own. By default all projects of one name share one, and so does an editor.
func (*java) prepare(_ context.Context, s *Server) (err error) {
	if !s.Route.Manual && !slices.Contains(s.Route.Args, "-data") {
		s.scratch, err = os.MkdirTemp("", "linco-jdtls-")
	}
	return err
}

func (*java) launch(s *Server) launch {
	offline := protocol.Object{"offline": protocol.Object{"enabled": s.Offline}}
	settings := protocol.Object{
		"autobuild": protocol.Object{"enabled": false}, // it would write into the folders of the project's own build
		"import":    protocol.Object{"maven": offline, "gradle": offline},
	}
	l := launch{env: []string{utf8Locale()}, options: protocol.Object{"settings": protocol.Object{"java": settings}}}
	if s.scratch != "" {
		l.args = []string{"-data", s.scratch, "--jvm-arg=-Djava.import.generatesMetadataFilesAtProjectRoot=false"}
		if s.Offline { // whatever its settings, it would fetch a list of Gradle's versions. This way it resolves no host's name.
			l.args = append(l.args, "--jvm-arg=-Djdk.net.hosts.file="+os.DevNull)
		}
	}
	built := slices.ContainsFunc(s.Sources.feed.Files(buildsJava), func(path string) bool { return disk.Within(s.Root, path) && !s.Sources.skipped(path) })
	if sources := s.Sources.own(); len(sources) > 0 && !built {
		settings["project"] = protocol.Object{"sourcePaths": javaSourceFolders(s.Root, sources)}
		l.options["triggerFiles"] = []string{protocol.URI(slices.Min(sources))}
	}
	return l
}

// javaSourceFolders returns the folders at which the packages begin, which jdtls guesses badly without a build file.
func javaSourceFolders(root string, sources []string) (folders []string) {
	declaration, seen := regexp.MustCompile(`(?m)^\W*package\s+([\w.]+)\s*;`), map[string]bool{}
	for _, path := range sources {
		dir := filepath.Dir(path)
		if seen[dir] {
			continue
		}
		seen[dir] = true
		text, _ := disk.Read(path)
		if match := declaration.FindStringSubmatch(text); match != nil {
			dir = strings.TrimSuffix(dir, filepath.FromSlash("/"+strings.ReplaceAll(match[1], ".", "/")))
		}
		if rel, inside := disk.Rel(root, dir); inside && !slices.Contains(folders, rel) {
			folders = append(folders, rel)
		}
	}
	return folders
}

func buildsJava(path string) bool {
	name := filepath.Base(path)
	return name == "pom.xml" || name == ".classpath" || name == "libs.versions.toml" || strings.HasSuffix(strings.TrimSuffix(name, ".kts"), ".gradle")
}

func (*java) concerns(path string) bool { return buildsJava(path) }

func (j *java) note(s *Server, changes disk.Changes) {
	j.pending = true
	for path := range changes {
		j.restart = j.restart || buildsJava(path) && disk.Within(s.Root, path) && !s.Sources.skipped(path)
	}
}

// catchUp also holds every request until the project is imported. A file that is opened sooner stays outside it.
func (j *java) catchUp(ctx context.Context, s *Server) error {
	if j.restart {
		return ErrRestart
	}
	return s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.inbox.java.ready })
}

// load waits for the notices so far. jdtls works through those in order on a thread of its own,
// and answers one about a deleted file with an empty publication. So a last notice, about a file that never was, marks the end.
func (j *java) load(ctx context.Context, s *Server, _ *Doc, _ string) error {
	if !j.pending {
		return nil
	}
	j.probes++
	probe := filepath.Join(s.Root, fmt.Sprintf(".linco-%d", j.probes))
	s.inbox.update(func() { s.inbox.versions[probe] = 0 })
	defer s.inbox.update(func() {
		delete(s.inbox.versions, probe)
		delete(s.inbox.published, probe)
	})
	s.Conn.notify("workspace/didChangeWatchedFiles", protocol.Object{"changes": []protocol.Object{{"uri": protocol.URI(probe), "type": disk.Deleted}}})
	err := s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.inbox.published[probe] != nil })
	j.pending = err != nil
	return err
}

func (j *java) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	if err := j.load(ctx, s, doc, ""); err != nil {
		return nil, err
	}
	// Until an edited document has been checked, which it does after a pause, the others see its old declarations.
	for _, other := range s.Docs.open {
		if other != doc && other.parsed != other.Version {
			if err := j.check(ctx, s, other); err != nil {
				return nil, err
			}
		}
	}
	if err := j.check(ctx, s, doc); err != nil {
		return nil, err
	}
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	report := s.inbox.published[doc.Path]
	switch {
	case report == nil || slices.ContainsFunc(report.Findings, func(d protocol.Diagnostic) bool {
		return strings.Contains(d.Message, "is a non-project file")
	}):
		return nil, s.Conn.unchecked()
	case s.inbox.java.faulty:
		return report.doubted("jdtls could not import the whole build, so errors may be missing or false. Run the build to see why."), nil
	}
	return report, nil
}

// check returns when the server has published a document's findings.
func (j *java) check(ctx context.Context, s *Server, doc *Doc) error {
	s.inbox.update(func() { delete(s.inbox.published, doc.Path) })
	check := protocol.Object{"command": "java.project.refreshDiagnostics", "arguments": []any{protocol.URI(doc.Path), "thisFile", false}}
	err := s.Conn.Call(ctx, "workspace/executeCommand", check, nil)
	if _, late := errors.AsType[*timeout](err); late && !j.indexed {
		return s.Conn.stillLoading() // to take it for hung would only start the indexing again
	}
	if err != nil {
		return err
	}
	j.indexed, doc.parsed = true, doc.Version
	return nil
}
