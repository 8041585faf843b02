package protocol

import "testing"

func TestDriveLetters(t *testing.T) {
	const path = `C:\My Shop\a#1.go`
	if got := URI(path); got != "file:///C:/My%20Shop/a%231.go" {
		t.Errorf("the URI is %s", got)
	}
	// Servers built on VS Code's library answer in the second form.
	for _, uri := range []string{URI(path), "file:///c%3A/My%20Shop/a%231.go"} {
		if got, ok := Path(uri); got != path || !ok {
			t.Errorf("%s names %q, %t", uri, got, ok)
		}
	}
	if got, ok := Path("file:///no/drive.go"); ok {
		t.Errorf("a path without a drive names %q", got)
	}
}
