package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// endWithUs has the kernel ask the program to end if we crash, so that no agent works on unwatched.
func endWithUs(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

func processes() ([]entry, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	table := make([]entry, 0, len(names))
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, ok := lookUp(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table, err
}

func lookUp(pid int) (entry, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The fields follow the name, which may hold anything. proc(5) numbers the first of them 3.
	f := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(f) < 20 {
		return entry{}, false
	}
	const state, parent, session, threads, start = 0, 1, 3, 17, 19
	p := entry{identity: identity{PID: pid}}
	p.parent, _ = strconv.Atoi(f[parent])
	p.session, _ = strconv.Atoi(f[session])
	p.Start, _ = strconv.ParseUint(f[start], 10, 64)
	// A process whose first thread has ended shows as a zombie while its others run.
	p.dead = f[state] == "X" || f[state] == "Z" && f[threads] == "1"
	return p, true
}

// environment returns a process's variables, each after a NUL.
func environment(pid int) []byte {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return append([]byte{0}, env...)
}
