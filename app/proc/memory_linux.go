package proc

import (
	"fmt"
	"os"
)

// Memory returns the resident bytes of the program and of those that share its session, or 0 if that is not known.
func (p *process) Memory() (bytes int64) {
	table, _ := processes()
	for _, row := range table {
		if row.session == p.tree.root.PID {
			var size, resident int64
			pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", row.PID))
			_, _ = fmt.Sscan(string(pages), &size, &resident)
			bytes += resident * int64(os.Getpagesize())
		}
	}
	return bytes
}
