package apps

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// Bytes are counted because, unlike time, they are the same on every run.
func TestAChatAppThatIsNotConfiguredDoesNoWorkAtStart(t *testing.T) {
	self := exec.Command(os.Args[0], "-test.run=^$")
	self.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := self.CombinedOutput()
	need.Must(t, err)
	ours := regexp.MustCompile(`(?m)^init (\S*(?:messenger|telegram|slack|discord|matrix|mau|websocket|gjson)\S*) @.* (\d+) bytes`)
	inits := ours.FindAllSubmatch(trace, -1)
	need.Equal(t, len(inits) > 0, true, "the trace names some of the packages")
	for _, line := range inits {
		name, most := string(line[1]), 16<<10
		if name == "maunium.net/go/mautrix/id" { // it compiles three patterns, and the ciphers cannot be linked without it
			most = 320 << 10
		}
		if bytes, _ := strconv.Atoi(string(line[2])); bytes > most {
			t.Errorf("%s allocates %d bytes at each start", name, bytes)
		}
	}
}
