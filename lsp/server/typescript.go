package server

import (
	"context"
	"encoding/json"
	"path/filepath"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// Past this many changed files, loading the projects again is quicker than reading each.
const manyChanges = 200

// typescript drives tsserver through typescript-language-server. That server's publications are late,
// missing or empty at first, so they are switched off and tsserver is asked directly.
type typescript struct {
	changed  map[string]bool            // unopened files that tsserver's own watcher may not have seen yet
	reload   bool                       // the set of files has changed
	restart  bool                       // a configuration has. tsserver's own watcher races with a reload, and can drop the project for good.
	followed []projectVersion           // the projects, as of the last time that their files were followed
	faulty   map[string]bool            // whether a project's configuration has errors, once known
	projects map[string]map[string]bool // the files of each configured project
}

// beside finds a package where Node.js would, starting from a server's program.
func beside(program, pkg string) (string, bool) {
	pkg = filepath.Join("node_modules", pkg)
	dir, found := disk.Nearest("", filepath.Dir(disk.Real(program)), pkg)
	return filepath.Join(dir, pkg), found
}

// Fits reports whether a program can serve a route. For Vue it needs Vue's plugin beside it.
func Fits(route catalog.Entry, program string) bool {
	if route.Dialect != catalog.Vue {
		return true
	}
	_, found := beside(program, "@vue/language-server")
	return found
}

// IsTypeScript reports whether the server is one of TypeScript's own.
func (s Spec) IsTypeScript() bool {
	return s.Route.Dialect != catalog.Unknown && s.Route.Reads(".ts")
}

func (*typescript) launch(s *Server) launch {
	// The second, syntax-only process would give partial answers while the project loads.
	tsserver := protocol.Object{"useSyntaxServer": "never"}
	if s.Toolchain.Path != "" {
		tsserver["path"] = filepath.Join(s.Toolchain.Path, "lib", "tsserver.js")
	} else if path, found := beside(s.Program, "typescript/lib/tsserver.js"); found {
		tsserver["path"] = path
	}
	options := protocol.Object{"disableAutomaticTypingAcquisition": true, "tsserver": tsserver}
	if s.Route.Dialect == catalog.Vue {
		location, _ := beside(s.Program, "@vue/language-server")
		options["plugins"] = []protocol.Object{{"name": "@vue/typescript-plugin", "location": location, "languages": []string{"vue"}}}
	}
	return launch{options: options, noPushes: true, dropsBOM: true}
}

func (*typescript) concerns(path string) bool { return concernsTypeScript(path) }

func (t *typescript) note(s *Server, changes disk.Changes) {
	for path, kind := range changes {
		t.restart = t.restart || configuresTypeScript(s, path)
		manifest := filepath.Base(path) == "package.json"
		if filepath.Ext(path) == ".json" && !manifest && !disk.IsPackage(path) && s.Sources.skipped(path) {
			continue // test reports and bundlers' notes
		}
		if kind != disk.Changed || disk.IsPackage(path) || manifest || len(t.changed) > manyChanges {
			t.reload = true
		} else if s.Docs.open[path] == nil {
			t.changed[path] = true
		}
	}
}

func (t *typescript) catchUp(ctx context.Context, s *Server) error {
	if len(s.Docs.open) == 0 && s.Docs.clock == 0 { // it has loaded nothing yet
		t.reload, t.restart = false, false
		clear(t.changed)
	}
	if t.restart {
		return ErrRestart
	}
	if t.reload {
		if err := tsserver(ctx, s, "reloadProjects", nil, nil); err != nil {
			return err
		}
		t.reload = false
		clear(t.changed)
		clear(t.projects)
		clear(t.faulty)
		t.followed = t.followed[:0]
		for _, doc := range s.Docs.open {
			doc.project = ""
		}
	}
	for path := range t.changed {
		if s.Docs.open[path] == nil {
			if err := tsserver(ctx, s, "reload", protocol.Object{"file": path}, nil); err != nil {
				return err
			}
		}
		delete(t.changed, path)
	}
	return nil
}

func tsserver(ctx context.Context, s *Server, command string, args protocol.Object, body any) error {
	var reply struct {
		Success bool
		Body    json.RawMessage
	}
	err := s.Conn.Call(ctx, "workspace/executeCommand", protocol.Object{"command": "typescript.tsserverRequest", "arguments": []any{command, args}}, &reply)
	if err == nil && body != nil && (!reply.Success || json.Unmarshal(reply.Body, body) != nil) {
		return s.Conn.unchecked()
	}
	return err
}

// enter makes sure that a document is in a working project. Over its size limit, tsserver calls every file clean.
func (t *typescript) enter(ctx context.Context, s *Server, doc *Doc, listFiles bool) error {
	if doc.project != "" && (!listFiles || t.projects[doc.project] != nil) {
		return nil
	}
	var info struct {
		ConfigFileName          string
		FileNames               []string
		LanguageServiceDisabled bool
	}
	if err := tsserver(ctx, s, "projectInfo", protocol.Object{"file": protocol.URI(doc.Path), "needFileNameList": listFiles}, &info); err != nil {
		return err
	}
	if info.LanguageServiceDisabled {
		return fault.New(fault.NotLoaded, "TypeScript gave up on this project, which holds too much JavaScript. Exclude generated files in its configuration.")
	}
	doc.project = info.ConfigFileName
	if listFiles {
		files := map[string]bool{}
		// A project that tsserver made up for loose files changes with what is open.
		if filepath.Ext(doc.project) == ".json" {
			for _, name := range info.FileNames {
				files[filepath.FromSlash(name)] = true
			}
		}
		t.projects[doc.project] = files
	}
	return nil
}

func (t *typescript) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	if err := t.enter(ctx, s, doc, false); err != nil {
		return nil, err
	}
	findings, err := check(ctx, s, protocol.Object{"file": protocol.URI(doc.Path)})
	if err != nil {
		return nil, err
	}
	// With a broken configuration tsserver carries on, under laxer options than the project means.
	if _, known := t.faulty[doc.project]; !known && filepath.Ext(doc.project) == ".json" {
		if t.faulty[doc.project], err = misconfigured(ctx, s, doc.project); err != nil {
			delete(t.faulty, doc.project)
			return nil, err
		}
	}
	if t.faulty[doc.project] {
		return newReport(findings).doubted(faultyTypeScript), nil
	}
	return newReport(findings), nil
}

func misconfigured(ctx context.Context, s *Server, project string) (bool, error) {
	faults, err := check(ctx, s, protocol.Object{"file": project, "projectFileName": project})
	if err != nil || newReport(faults).Counts[protocol.Error] > 0 {
		return true, err
	}
	// Errors that have no place in the file, such as a missing base configuration, are listed only here.
	var projects []struct {
		Info          struct{ ProjectName string }
		ProjectErrors []json.RawMessage
	}
	err = tsserver(ctx, s, "synchronizeProjectList", protocol.Object{"knownProjects": []any{}}, &projects)
	for _, p := range projects {
		if p.Info.ProjectName == project && len(p.ProjectErrors) > 0 {
			return true, err
		}
	}
	return false, err
}

func check(ctx context.Context, s *Server, file protocol.Object) ([]protocol.Diagnostic, error) {
	severities := map[string]int{"error": protocol.Error, "warning": protocol.Warning, "suggestion": protocol.Hint}
	var findings []protocol.Diagnostic
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var body []struct {
			Start, End     place
			Text, Category string
			Code           json.RawMessage
		}
		if err := tsserver(ctx, s, command, file, &body); err != nil {
			return nil, err
		}
		for _, d := range body {
			findings = append(findings, protocol.Diagnostic{
				Range: span(d.Start, d.End), Severity: severities[d.Category], Code: d.Code, Source: "typescript", Message: d.Text,
			})
		}
	}
	return findings, nil
}

// load brings in a repository's other projects, and loose files, by opening those that mention the word.
func (t *typescript) load(ctx context.Context, s *Server, doc *Doc, word string) error {
	if word == "" {
		return nil
	}
	if err := t.enter(ctx, s, doc, true); err != nil {
		return err
	}
	files := t.projects[doc.project]
	_, err := s.openStrays(ctx, word, func(path string) bool { return files[path] })
	return err
}
