package wording

import (
	"strings"
	"testing"
)

func TestModelError(t *testing.T) {
	for reason, want := range map[string]string{
		`401 {"error":{"message":"Bad key."}}`: "X got no answer from its model: 401 Bad key. To log in, run `x` on the computer.",
		"over\nloaded":                         "X got no answer from its model: over loaded. Try again, or choose another model with /model.",
	} {
		if got := ModelError("X", reason, "run `x`").Error(); got != want {
			t.Errorf("got %q", got)
		}
	}
	if got := Reason(strings.Repeat("世", 1000) + "a"); len(got) > maxReason+len("…") {
		t.Errorf("a long reason kept %d bytes", len(got))
	}
}
