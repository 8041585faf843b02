package paths

import "testing"

func TestForeign(t *testing.T) {
	const project = `\\nas\work\shop`
	for path, want := range map[string]bool{
		`\\other\share\a`: true, `//other/share/a`: true, `\\?\UNC\other\share`: true, `\\.\pipe\a`: true, `\\nas\private\a`: true,
		`\\NAS\work\a`: false, `C:\a`: false, `a\b`: false, ``: false,
	} {
		if Foreign(path, project) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
