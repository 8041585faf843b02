package proc

import (
	"os/exec"

	"golang.org/x/sys/unix"
)

// start sets no parent-death signal, since macOS has none: leftovers wait for Sweep.
func start(cmd *exec.Cmd) error { return cmd.Start() }

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func processes() ([]entry, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]entry, len(all))
	for i := range all {
		table[i] = toEntry(&all[i])
	}
	return table, err
}

func lookUp(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, false
	}
	return toEntry(info), true
}

func toEntry(info *unix.KinfoProc) entry {
	const zombie = 5 // SZOMB in sys/proc.h
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return entry{
		identity: identity{PID: pid, Start: uint64(info.Proc.P_starttime.Nano())},
		parent:   int(info.Eproc.Ppid), session: session, dead: info.Proc.P_stat == zombie,
	}
}

// environment returns a process's arguments and variables, each after a NUL.
func environment(pid int) []byte {
	argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid)
	return argsAndEnv
}
