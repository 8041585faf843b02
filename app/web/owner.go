package web

import (
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// fromAnotherUser reports whether Linux knows that a request comes from a user other than ours and root.
// A link reaches the browser on a command line, where every user of the computer can read it and be first.
// Root could sign in anyway, and runs relays such as WSL's.
func (st *site) fromAnotherUser(r *http.Request) bool {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if runtime.GOOS != "linux" || err != nil {
		return false
	}
	from, to, us := fmt.Sprintf(":%04X", client.Port()), fmt.Sprintf(":%04X", st.address.Port()), strconv.Itoa(os.Geteuid())
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		sockets, _ := os.ReadFile(table)
		for line := range strings.Lines(string(sockets)) {
			const local, remote, user = 1, 2, 7
			f := strings.Fields(line)
			if len(f) > user && strings.HasSuffix(f[local], from) && strings.HasSuffix(f[remote], to) && f[user] != us && f[user] != "0" {
				return true
			}
		}
	}
	return false
}
