package need

import (
	"reflect"
	"strings"
	"testing"
)

// Must ends the test if a step that it builds on has failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails checks that there is an error, and that it says this.
func Fails(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// Equal checks that two values are deeply equal. what may name them.
func Equal[V any](t testing.TB, got, want V, what ...string) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s\n got: %+v\nwant: %+v", strings.Join(what, " "), got, want)
	}
}

// Has checks that a text holds each of the parts.
func Has(t testing.TB, text string, parts ...string) {
	t.Helper()
	const shown = 3000
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from what ends in:\n%s", part, text[max(0, len(text)-shown):])
		}
	}
}
