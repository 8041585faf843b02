package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/config"
	"linco-tray/app/dev/testkit/need"
)

// tree returns the content of the source tree's files with this ending, by path.
func tree(t *testing.T, ending string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(need.Root(), func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && path != need.Root() && (d.Name()[0] == '.' || d.Name() == "node_modules" || d.Name() == "dist"):
			return fs.SkipDir
		case strings.HasSuffix(path, ending):
			data, err := os.ReadFile(path)
			files[path] = string(data)
			return err
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d %s files: %v", len(files), ending, err)
	}
	return files
}

func TestDocsNameOnlyTestsThatExist(t *testing.T) {
	exists := map[string]bool{}
	for _, source := range tree(t, "_test.go") {
		for _, m := range regexp.MustCompile(`(?m)^func (\w+)\(`).FindAllStringSubmatch(source, -1) {
			exists[m[1]] = true
		}
	}
	for path, text := range tree(t, ".md") {
		for _, m := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w*)").FindAllStringSubmatch(text, -1) {
			if !exists[m[1]] {
				t.Errorf("%s names %s, which does not exist", path, m[1])
			}
		}
	}
}

func TestTheDefaultsBlockWhatTheManualLists(t *testing.T) {
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| (?:Windows|macOS|Linux) \\| `(.*)`").FindAllStringSubmatch(tree(t, ".md")[filepath.Join(need.Root(), "docs", "files.md")], -1) {
		listed = append(listed, strings.Fields(row[1])...)
	}
	if blocked := config.Defaults(t.TempDir()).Limits.Attachments.Blocked; len(listed) == 0 || !slices.Equal(blocked, listed) {
		t.Errorf("the app blocks %v, and the manual lists %v", blocked, listed)
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	pages := tree(t, ".md")
	for path, text := range pages {
		for _, m := range regexp.MustCompile(`\]\(([\w./-]*\.(?:md|png))?(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(m[2], "-", `\W+`) + `\W*$`)
			if _, err := os.Stat(target); err != nil || m[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s has a dead link: %s", path, m[0])
			}
		}
	}
}
