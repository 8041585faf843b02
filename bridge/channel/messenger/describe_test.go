package messenger

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestCommonFailuresAreDescribedInPlainWords(t *testing.T) {
	need.Has(t, Describe(&url.Error{Op: "Post", Err: context.DeadlineExceeded}), "no answer in time")
	need.Has(t, Describe(fmt.Errorf("reading: %w", json.Unmarshal([]byte("<html>"), new(any)))), "a web site")
}
