// Package gauge reads what a Linux process uses, from /proc. Its children's use is not counted.
package gauge

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is a process id.
type Process int

func (p Process) file(name string) string { return filepath.Join("/proc", strconv.Itoa(int(p)), name) }

func field(path, name string) (value float64, err error) {
	status, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return 0, fmt.Errorf("%s has no %s", path, name)
	}
	return value, nil
}

// The kinds of memory.
const (
	Resident = "VmRSS"
	Peak     = "VmHWM"
	Mapped   = "RssFile" // the resident pages of the program's file
	Private  = "RssAnon" // the rest
)

// MiB returns one kind of memory.
func (p Process) MiB(kind string) (float64, error) {
	kib, err := field(p.file("status"), kind)
	return kib / 1024, err
}

// TreeMiB returns the memory of the process and all its descendants. A page that several share counts once.
func (p Process) TreeMiB() (float64, error) {
	kib, err := field(p.file("smaps_rollup"), "Pss")
	total := kib / 1024
	for _, child := range p.Children() {
		below, _ := child.TreeMiB() // one that has just exited holds nothing
		total += below
	}
	return total, err
}

// WakeUps counts how often any thread has gone back to sleep.
func (p Process) WakeUps() (total float64, err error) {
	threads, _ := filepath.Glob(p.file("task/*/status"))
	for _, status := range threads {
		n, err := field(status, "voluntary_ctxt_switches")
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// Descriptors counts the open files, pipes and sockets.
func (p Process) Descriptors() (float64, error) {
	open, err := os.ReadDir(p.file("fd"))
	return float64(len(open)), err
}

// Children lists the processes that it has started and not yet waited for.
func (p Process) Children() []Process {
	return all(func(other Process) bool {
		parent, _ := field(other.file("status"), "PPid")
		return Process(parent) == p
	})
}

// Running lists the processes of one program file, whoever their parent is.
func Running(program string) []Process {
	return all(func(p Process) bool {
		file, _ := os.Readlink(p.file("exe"))
		return file == program
	})
}

func all(match func(Process) bool) (found []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil && match(Process(id)) {
			found = append(found, Process(id))
		}
	}
	return found
}
