package messenger

import (
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

func TestTheCursorPassesNoMessageThatIsPending(t *testing.T) {
	c, now, m := openCursor(t.TempDir()+"/cursor", time.Unix(1, 0)), time.UnixMicro(time.Now().UnixMicro()), Incoming{Place: ann, ID: "1"}
	need.Equal(t, c.begin(m, now, true), true)
	need.Equal(t, c.begin(m, now, true), false)
	c.reach(now.Add(time.Hour))
	need.Equal(t, c.since(), now.Add(-time.Microsecond))
	c.finish(m, now)
	need.Equal(t, c.begin(m, now, true), false)
	c.reach(now.Add(time.Hour))
	need.Equal(t, c.begin(m, now, true), false)
	need.Equal(t, len(c.saved.Taken), 0)
}
