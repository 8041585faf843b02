package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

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
	table, skipped := make([]entry, 0, len(names)), kernelThreads()
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && !skipped[name] {
			if p, ok := lookUp(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table, err
}

// kernelThreads returns the ids of the kernel's own, which are half of a desktop's table and never in a tree.
func kernelThreads() map[string]bool {
	const threadFlag = 0x00200000 // PF_KTHREAD. In a container, process 2 is not the parent of them all.
	if p, _ := lookUp(2); p.flags&threadFlag == 0 {
		return nil
	}
	children, _ := os.ReadFile("/proc/2/task/2/children") // without it they are only read for nothing
	ids := map[string]bool{}
	for _, id := range strings.Fields(string(children)) {
		ids[id] = true
	}
	return ids
}

// lookUp runs for every process of the computer several times at each stop, so it does without os.File and the heap.
func lookUp(pid int) (entry, bool) {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return entry{}, false
	}
	defer syscall.Close(fd)
	var buf [1024]byte // more than a name and the twenty fields after it can fill
	n, _ := syscall.Read(fd, buf[:])
	stat := buf[:max(n, 0)]
	// The fields follow the name, which may hold anything. proc(5) numbers the first of them 3.
	var f [20][]byte
	rest, more := bytes.CutPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" "))
	for i := range f {
		if !more {
			return entry{}, false
		}
		f[i], rest, more = bytes.Cut(rest, []byte(" "))
	}
	const state, parent, session, flags, threads, start = 0, 1, 3, 6, 17, 19
	p := entry{identity: identity{PID: pid}}
	p.parent, _ = strconv.Atoi(string(f[parent]))
	p.session, _ = strconv.Atoi(string(f[session]))
	p.flags, _ = strconv.Atoi(string(f[flags]))
	p.Start, _ = strconv.ParseUint(string(f[start]), 10, 64)
	// A process whose first thread has ended shows as a zombie while its others run.
	p.dead = string(f[state]) == "X" || string(f[state]) == "Z" && string(f[threads]) == "1"
	return p, true
}

// environment returns a process's variables, each after a NUL.
func environment(pid int) []byte {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return append([]byte{0}, env...)
}
