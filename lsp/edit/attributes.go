//go:build linux || darwin

package edit

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// accessList is the attribute in which Linux keeps a file's access list. Without it, the group would gain every right in the list.
const accessList = "system.posix_acl_access"

// keepAttributes gives a file another's extended attributes, as far as this user may.
func keepAttributes(file, like *os.File) {
	from, to := int(like.Fd()), int(file.Fd())
	_ = unix.Fremovexattr(to, accessList) // the one that a new file gets from its folder
	read := func(get func([]byte) (int, error)) []byte {
		size, _ := get(nil)
		if size <= 0 {
			return nil
		}
		data := make([]byte, size)
		size, _ = get(data)
		return data[:max(0, size)]
	}
	names := read(func(into []byte) (int, error) { return unix.Flistxattr(from, into) })
	for name := range strings.FieldsFuncSeq(string(names), func(r rune) bool { return r == 0 }) {
		_ = unix.Fsetxattr(to, name, read(func(into []byte) (int, error) { return unix.Fgetxattr(from, name, into) }), 0)
	}
}
