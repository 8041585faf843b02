//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"linco-tray/app/dev/testkit/need"

	"github.com/tidwall/gjson"
)

// faulty makes this test program the user's `claude`, for the faults that the real one does not have on demand.
func faulty(u *user) {
	self, err := os.Executable()
	need.Must(u.t, err)
	bin := filepath.Dir(u.Write("bin/.keep", ""))
	need.Must(u.t, os.Symlink(self, filepath.Join(bin, "claude")))
	u.Env = append(u.Env, "PATH="+bin+":/usr/bin:/bin")
}

// noted lists the lines that the faulty agent wrote to a file in the home folder.
func (u *user) noted(name string) []string {
	data, _ := os.ReadFile(filepath.Join(u.UserHome, name))
	return strings.Fields(string(data))
}

// alive lists the faulty agent's processes that still run.
func (u *user) alive() (pids []string) {
	for _, pid := range u.noted("pids") {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func note(name string, value any) {
	if f, err := os.OpenFile(filepath.Join(os.Getenv("HOME"), name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err == nil {
		fmt.Fprintln(f, value)
		f.Close()
	}
}

func faultyClaude() {
	if len(os.Args) == 2 {
		fmt.Println("2.1.358 (Claude Code)")
		return
	}
	note("pids", os.Getpid())
	text := func(delta string) string {
		return `{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"` + delta + `"}}}` + "\n"
	}
	tool := func(id int, output string) {
		fmt.Printf(`{"type":"assistant","message":{"id":"m%d","content":[{"type":"tool_use","id":"t%[1]d","name":"Bash","input":{"command":"ls"}}]}}`+"\n", id)
		fmt.Printf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%d","content":"%s"}]}}`+"\n", id, output)
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		line := gjson.ParseBytes(in.Bytes())
		if line.Get("type").Str == "control_request" {
			fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":{"claude_code_version":"2.1.358","hooks_applied":true}}}`+"\n", line.Get("request_id").Raw)
			continue
		}
		prompt := line.Get("message.content").Str + line.Get("message.content.0.text").Str
		note("prompts", prompt)
		lifecycle := `{"type":"command_lifecycle","command_uuid":` + strconv.Quote(line.Get("uuid").Str) + `,"state":"%s"}` + "\n"
		fmt.Printf(lifecycle, "started")
		fmt.Println(`{"type":"system","subtype":"init","session_id":"11111111-1111-4111-8111-111111111111"}`)
		switch prompt {
		case "crash":
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(3)
		case "huge":
			tool(0, strings.Repeat("x", 20<<20))
		case "split":
			fmt.Print("not json\n{\"type\":7}\n")
			for _, b := range []byte(text("世界")) {
				os.Stdout.Write([]byte{b})
			}
		case "tools":
			for i := range 400 {
				tool(i, fmt.Sprint("output ", i))
				if i == 199 {
					waitForFIFO()
				}
			}
		case "wait":
			fmt.Print(text("waiting "))
			waitForFIFO()
		case "deaf":
			signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
			child := exec.Command("sleep", "600")
			child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
			if child.Start() == nil {
				note("pids", child.Process.Pid)
				fmt.Print(text("not listening"))
				_ = child.Wait() // until it is killed
			}
		}
		fmt.Print(text("did " + prompt))
		fmt.Println(`{"type":"result","subtype":"success","is_error":false,"result":"","terminal_reason":"completed"}`)
		fmt.Printf(lifecycle, "completed")
	}
}

func waitForFIFO() {
	path := filepath.Join(os.Getenv("HOME"), "go-on")
	_ = syscall.Mkfifo(path, 0o600) // an earlier wait may have made it
	_, _ = os.ReadFile(path)
}
