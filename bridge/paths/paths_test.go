//go:build unix

package paths

import (
	"os"
	"path/filepath"
	"testing"
)

func TestInsideFollowsLinks(t *testing.T) {
	base := t.TempDir()
	if err := os.MkdirAll(base+"/shop/src", 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"alias": "shop", "shop/up": "..", "shop/dangling": "../missing", "shop/loop": "loop/x"} {
		if err := os.Symlink(target, filepath.Join(base, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]bool{
		"shop": true, "shop/new/file": true, "alias/src": true, "shop/up/shop/a": true, "shop/loop": true,
		"shop2": false, "shop/..": false, "shop/up/a": false, "shop/dangling": false, "shop/dangling/a": false, "shop/up/../a": false,
	} {
		for _, dir := range []string{"shop", "alias"} {
			if got := Inside(base+"/"+path, base+"/"+dir); got != want {
				t.Errorf("%s inside %s: %v", path, dir, got)
			}
		}
	}
	if Inside(base, "") || Inside("", base) {
		t.Error("an empty path is somewhere")
	}
}
