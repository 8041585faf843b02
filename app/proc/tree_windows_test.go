package proc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"linco-tray/app/dev/testkit/need"
)

const roleVariable = "PROC_TEST_ROLE"

// TestMain also plays the programs that the tests start.
func TestMain(m *testing.M) {
	self, _ := os.Executable()
	child := func(role string) *exec.Cmd {
		cmd := exec.Command(self)
		cmd.Env, cmd.Stdout = append(os.Environ(), roleVariable+"="+role), os.Stdout
		return cmd
	}
	switch role := os.Getenv(roleVariable); role {
	case "":
		os.Exit(m.Run())
	case "echo":
		_ = json.NewEncoder(os.Stdout).Encode(arguments()[1:])
		return
	case "parent", "deserter":
		leaf := child("leaf")
		leaf.Stdout, leaf.SysProcAttr = nil, &windows.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
		if leaf.Start() == nil {
			fmt.Println(leaf.Process.Pid)
		}
		if _, _ = os.Stdin.Read(make([]byte, 1)); role == "deserter" {
			return
		}
	case "app":
		_, _ = New(Options{}).Start(child("parent"))
	}
	time.Sleep(need.Patience * 2)
}

// arguments reads the command line as Node, Python and Rust do. Go itself keeps an older rule for a doubled quote.
func arguments() (args []string) {
	crt := windows.NewLazySystemDLL("ucrtbase.dll")
	_, _, _ = crt.NewProc("_configure_wide_argv").Call(1)
	address, _, _ := crt.NewProc("__p___wargv").Call()
	for arg := **(****uint16)(unsafe.Pointer(&address)); *arg != nil; arg = (**uint16)(unsafe.Add(unsafe.Pointer(arg), unsafe.Sizeof(arg))) {
		args = append(args, windows.UTF16PtrToString(*arg))
	}
	return args
}

func TestAJobEndsTheWholeTree(t *testing.T) {
	for _, role := range []string{"parent", "deserter", "app"} {
		t.Run(role, func(t *testing.T) {
			r := New(Options{})
			r.grace = 10 * time.Millisecond
			defer r.Close()
			self, _ := os.Executable()
			cmd := exec.Command(self)
			cmd.Env = append(os.Environ(), roleVariable+"="+role)
			input, err := cmd.StdinPipe()
			need.Must(t, err)
			output, err := cmd.StdoutPipe()
			need.Must(t, err)
			var end func()
			if role == "app" { // a crash of ours
				need.Must(t, cmd.Start())
				end = func() { need.Must(t, cmd.Process.Kill()) }
			} else {
				p, err := r.Start(cmd)
				need.Must(t, err)
				end = map[string]func(){"parent": p.Stop, "deserter": func() { input.Close() }}[role]
			}
			var pid uint32
			_, err = fmt.Fscan(bufio.NewReader(output), &pid)
			need.Must(t, err)
			leaf, err := windows.OpenProcess(windows.SYNCHRONIZE, false, pid)
			need.Must(t, err)
			defer windows.CloseHandle(leaf)
			ended := func() bool {
				event, _ := windows.WaitForSingleObject(leaf, 0)
				return event == windows.WAIT_OBJECT_0
			}
			if ended() {
				t.Fatal("the grandchild ended by itself")
			}
			end()
			need.Until(t, "the grandchild has ended", ended)
		})
	}
}

func TestArgumentsStayTextThroughShims(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "My Tools")
	need.Must(t, os.Mkdir(dir, 0o700))
	self, _ := os.Executable()
	program, err := os.ReadFile(self)
	need.Must(t, err)
	for name, content := range map[string]string{
		"agent.exe": string(program),
		"npm.cmd":   "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\nSETLOCAL\r\nCALL :find_dp0\r\n\"%dp0%\\agent.exe\"   %*\r\n",
		"other.cmd": "@\"%~dp0agent.exe\" %*\r\n",
	} {
		need.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	r := New(Options{Env: append(os.Environ(), roleVariable+"=echo", "PATH="+dir, "SECRET=leaked")})
	defer r.Close()
	wine := windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
	for _, shim := range []string{"npm", "other"} {
		for _, arg := range []string{
			"plain", "two words", "", "a&echo b", "a|b", "a>b", "^", "(a)", "!SECRET!", `C:\dir\`, "é中",
			`"`, `" & echo b & "`, `\" & echo b`, `{"a":"b c"}`, "%SECRET%", "100%",
		} {
			if wine && shim == "other" && strings.Contains(arg, "%") {
				continue // its cmd.exe expands %* a second time
			}
			cmd, err := r.Command(t.Context(), shim, arg, "last")
			need.Must(t, err)
			var out bytes.Buffer
			cmd.Stdout, cmd.Stderr, cmd.Dir = &out, &out, dir
			p, err := r.Start(cmd)
			need.Must(t, err)
			<-p.Done()
			var got []string
			if json.Unmarshal(out.Bytes(), &got) != nil || !slices.Equal(got, []string{arg, "last"}) {
				t.Errorf("through %s.cmd, %q arrives as %s", shim, arg, &out)
			}
		}
	}
}
