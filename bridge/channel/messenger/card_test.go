package messenger

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestBlankLinesCannotHideTheEndOfARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		r.say(ann, "run ls"+strings.Repeat("\n", 5*narrow.Text.Size)+"touch hidden")
		r.see("file request-")
		r.see("This is only the start")
	})
}
