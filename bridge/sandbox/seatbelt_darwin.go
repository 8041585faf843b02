package sandbox

import (
	"fmt"
	"maps"
	"slices"
)

// seatbeltBase refuses all but what builds and tests need. The services that start other programs, such as launchd,
// Launch Services and Apple events, stay refused, and so does the keychain.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow file-write* (subpath "/private/tmp"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.system.logger") (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.trustd.agent") (global-name "com.apple.FSEvents"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

// seatbelt turns the rules into options for macOS's sandbox-exec. Paths go in as parameters, so none can change the profile.
func seatbelt(rules Rules) (options []string) {
	const deny = "(deny file-write* (subpath (param %[1]q)))"
	forms := map[string]string{}
	for _, rule := range []struct {
		form  string
		paths []string
	}{
		{"(allow file-read-data (literal (param %[1]q)))", rules.Programs},
		{"(allow file-read-data file-write* (subpath (param %[1]q)))\n(deny file-write-unlink (literal (param %[1]q)))", rules.Writable},
		{deny, slices.Concat(rules.ReadOnly, rules.Absent)},
		{deny + "\n(deny file-read-data (subpath (param %[1]q)))", rules.Hidden},
	} {
		for _, path := range rule.paths {
			forms[path] = rule.form
		}
	}
	profile := seatbeltBase
	for i, path := range slices.Sorted(maps.Keys(forms)) { // the last rule that matches wins
		name := fmt.Sprint("PATH_", i)
		profile += fmt.Sprintf(forms[path], name) + "\n"
		options = append(options, "-D", name+"="+path)
	}
	return append(options, "-p", profile)
}
