package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a job object. Windows ends its processes when the handle closes, even if we crash.
type tree struct{ job windows.Handle }

// Sweep has nothing to do on Windows, where no tree survives us.
func (r *Runner) Sweep() {}

func (r *Runner) startTree(cmd *exec.Cmd) (*tree, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// Suspended, so that it can start nothing before it is in the job.
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	if isBatch(cmd.Path) {
		line, err := batchLine(cmd.Path, cmd.Args[min(1, len(cmd.Args)):])
		if err != nil {
			return nil, err
		}
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		cmd.Path, cmd.SysProcAttr.CmdLine = filepath.Join(system, "cmd.exe"), line
	}
	// Or cmd.exe would prefer a "node.cmd" in the project to the one on PATH.
	cmd.Env = setenv(cmd.Env, "NoDefaultCurrentDirectoryInExePath", "1")
	cmd.Env = setenv(cmd.Env, markVariable, "1") // for StartedByApp

	job, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("cannot create a job for %s: %w", cmd.Path, err)
	}
	if err = cmd.Start(); err == nil {
		if err = adopt(job, uint32(cmd.Process.Pid)); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			err = fmt.Errorf("cannot put %s in a job: %w", cmd.Path, err)
		}
	}
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	return &tree{job}, nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pin runtime.Pinner // the call takes the address as a plain number
	pin.Pin(&limits)
	defer pin.Unpin()
	if _, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		_ = windows.CloseHandle(job)
	}
	return job, err
}

// adopt puts a suspended process in the job and lets it run.
func adopt(job windows.Handle, pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	// os/exec has closed the thread's handle, so resume the process as a whole.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// end gives the program time to see its input close, which is the only polite request that Windows has for it.
func (t *tree) end(exited <-chan struct{}, grace time.Duration) error {
	defer windows.CloseHandle(t.job)
	waitFor(exited, grace)
	if err := windows.TerminateJobObject(t.job, 1); err != nil {
		return err
	}
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                             [4]int64
		faults, total, active, terminated uint32
	}
	var pin runtime.Pinner
	pin.Pin(&accounts)
	defer pin.Unpin()
	for deadline := time.Now().Add(killWait); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
			uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
		if err != nil || accounts.active == 0 {
			return err
		}
	}
	return errors.New("some processes are still running")
}
