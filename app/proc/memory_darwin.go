package proc

import (
	"os/exec"
	"strconv"
	"strings"
)

// Memory returns the resident bytes of the program and of those that share its session, or 0 if that is not known.
// Without cgo, only ps can tell.
func (p *process) Memory() (bytes int64) {
	table, _ := processes()
	pids := strconv.Itoa(p.tree.root.PID)
	for _, row := range table {
		if row.session == p.tree.root.PID && row.PID != row.session {
			pids += "," + strconv.Itoa(row.PID)
		}
	}
	sizes, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", pids).Output()
	for size := range strings.FieldsSeq(string(sizes)) {
		kib, _ := strconv.ParseInt(size, 10, 64)
		bytes += kib << 10
	}
	return bytes
}
