// Package script is what the benchmarks, the soak and the stand-in agent agree on.
package script

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Build compiles the stand-in agent into a folder, and returns its path.
func Build(dir string) (string, error) {
	path := filepath.Join(dir, "claude")
	if out, err := exec.Command("go", "build", "-o", path, "linco-tray/app/dev/bench/standin").CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the stand-in agent: %w\n%s", err, out)
	}
	return path, nil
}

// Stamp is a prompt whose answer is the Unix nanoseconds at which the agent wrote it.
const Stamp = "bench-stamp"

const stream = "bench-stream"

// Stream returns a prompt whose answer is count deltas, gap apart, and that answer.
func Stream(count int, gap time.Duration) (prompt, answer string) {
	var b strings.Builder
	for i := range count {
		b.WriteString(Delta(i))
	}
	return fmt.Sprintf("%s %d %d .", stream, count, gap), strings.TrimSpace(b.String())
}

// ParseStream finds a Stream prompt in what a connector made of it.
func ParseStream(text string) (count int, gap time.Duration, ok bool) {
	_, args, _ := strings.Cut(text, stream)
	_, err := fmt.Sscan(args, &count, &gap)
	return count, gap, err == nil
}

// Delta returns the 20 bytes of one delta.
func Delta(i int) string { return fmt.Sprintf("word number %07d ", i) }

// Act is what the agent does for a Task.
type Act string

// The acts. Each ends in Answer, with the result that is named here, or an empty one.
const (
	Talk  Act = "talk"  // streams some text
	Tools Act = "tools" // takes Steps tool steps
	Ask   Act = "ask"   // asks to run Command; the result is "allow" or "deny"
	Hold  Act = "hold"  // works until it is interrupted
	Read  Act = "read"  // reads the attachment named Attachment; the result is its content
	Write Act = "write" // makes the file File in its folder
	Steer Act = "steer" // works until another task joins it; the result is that one's number
	Quote Act = "quote" // answers with just the file named Quotation in the home folder, at 200 KB a second
)

// What the acts use.
const (
	Steps      = 3
	Attachment = "note.txt"
	Quotation  = "quotation.md"
	// Ledger is a file in the home folder. The agent adds a line as it begins a task: the number, and its own process id.
	Ledger = "ledger"
)

// Task is a numbered prompt.
type Task struct {
	Number int
	Act    Act
}

const task = "bench-task"

// Prompt is the text that asks for the task.
func (t Task) Prompt() string { return fmt.Sprintf("%s %d %s .", task, t.Number, t.Act) }

// Command is what an Ask wants to run.
func (t Task) Command() string { return fmt.Sprintf("touch n%d.txt", t.Number) }

// File is what a Write makes.
func (t Task) File() string { return fmt.Sprintf("written%d.txt", t.Number) }

// Answer ends what the agent says.
func (t Task) Answer(result string) string {
	return fmt.Sprintf("Task %d is done (%s).", t.Number, result)
}

// ParseTask finds a task in what a connector made of its prompt.
func ParseTask(text string) (t Task, ok bool) {
	_, args, _ := strings.Cut(text, task)
	_, err := fmt.Sscan(args, &t.Number, &t.Act)
	return t, err == nil
}
