// Command typecheck checks the macOS build with cgo on any system. `go vet` would need Apple's SDK for that,
// and without cgo it skips the code that draws the menu. It takes packages, as `go vet` does.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir   string
	GoFiles, CgoFiles []string
	ImportMap         map[string]string
	Module            struct{ Main bool }
}

func main() {
	log.SetFlags(0)
	if err := check(os.Args[1:]...); err != nil {
		log.Fatal(err)
	}
}

func check(patterns ...string) error {
	list := exec.Command("go", append([]string{"list", "-deps", "-json"}, patterns...)...)
	list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=1"), os.Stderr
	out, err := list.Output()
	if err != nil {
		return err
	}
	files := token.NewFileSet()
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	var faults []error
	for in := json.NewDecoder(bytes.NewReader(out)); in.More(); { // each package comes after those that it imports
		var p listed
		if err := in.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		sources, err := parse(files, p)
		if err != nil {
			return err
		}
		ours := p.Module.Main
		config := types.Config{
			FakeImportC: true, IgnoreFuncBodies: !ours, Importer: importer{p, checked},
			Error: func(err error) {
				if ours { // a library's errors come from the C names that we cannot see
					faults = append(faults, err)
				}
			},
		}
		checked[p.ImportPath], _ = config.Check(p.ImportPath, files, sources, nil) // Error has had them all
	}
	return errors.Join(faults...)
}

func parse(files *token.FileSet, p listed) (sources []*ast.File, err error) {
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		source, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

type importer struct {
	from    listed
	checked map[string]*types.Package
}

func (i importer) Import(path string) (*types.Package, error) {
	if p := i.checked[cmp.Or(i.from.ImportMap[path], path)]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("%s was not listed", path)
}
