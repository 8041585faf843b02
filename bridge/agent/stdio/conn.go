package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"linco-tray/bridge/agent"
)

const (
	// drainGrace is how long output may stay open after the program has exited. A descendant can hold it for ever.
	drainGrace = time.Second
	// writeTimeout is how long a program may take to accept one line before it counts as hung.
	writeTimeout = time.Minute
)

// Conn is a running program. Its methods are safe for concurrent use, also from the Handler.
type Conn struct {
	label         string
	proc          agent.Process
	stdin, stderr *os.File
	stdout        *pacedPipe
	tail          tail
	writing       chan struct{} // holds a token while a line is being written

	ending  sync.Once
	done    chan struct{}
	err     error // set before done is closed
	closing sync.Once
}

// Start runs a command from Command, and feeds its output to the handler for as long as it lives.
// The handler may be called before Start returns.
func (p Program) Start(cmd *exec.Cmd, h Handler) (*Conn, error) {
	var reads, writes [3]*os.File
	var err error
	for i := 0; i < len(reads) && err == nil; i++ {
		reads[i], writes[i], err = os.Pipe()
	}
	c := &Conn{
		label: p.Label, stdin: writes[0], stdout: &pacedPipe{ReadCloser: reads[1]}, stderr: reads[2],
		writing: make(chan struct{}, 1), done: make(chan struct{}),
	}
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = reads[0], writes[1], writes[2]
		c.proc, err = p.Runner.Start(cmd)
	}
	closeAll(reads[0], writes[1], writes[2])
	if err != nil {
		closeAll(c.stdin, reads[1], c.stderr)
		if info, statErr := os.Stat(cmd.Dir); cmd.Dir != "" && (statErr != nil || !info.IsDir()) {
			return nil, fmt.Errorf("%s cannot start in %s, because that folder is gone. Restore it, or choose another with /cd.", p.Label, cmd.Dir)
		}
		return nil, fmt.Errorf("%s could not be started: %w", p.Label, err)
	}
	go c.serve(h)
	return c, nil
}

func closeAll(files ...io.Closer) {
	for _, f := range files {
		_ = f.Close()
	}
}

// serve reads until the program exits or closes its output, and then says why.
func (c *Conn) serve(h Handler) {
	read, logged := make(chan struct{}), make(chan struct{})
	go func() { defer close(logged); c.tail.drain(c.stderr) }()
	go func() {
		defer close(read)
		ReadLines(c.stdout, Handler{Skipped: h.Skipped, Line: func(line []byte) {
			select {
			case <-c.done:
			default:
				c.stdout.unhurried = h.Unhurried != nil && h.Unhurried(line)
				h.Line(line)
			}
		}})
	}()
	select {
	case <-read:
	case <-c.proc.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), drainGrace)
	defer cancel()
	for _, finished := range []<-chan struct{}{read, logged, c.proc.Done()} {
		select {
		case <-finished:
		case <-grace.Done():
		}
	}
	closeAll(c.stdout, c.stderr)
	<-read
	select {
	case <-c.proc.Done():
	default:
		c.proc.Stop()
	}
	c.end(c.exitError())
	c.Close()
}

func (c *Conn) exitError() error {
	how := "exit status 0"
	if err := c.proc.Err(); err != nil {
		how = err.Error()
	}
	if said := c.tail.String(); said != "" {
		return fmt.Errorf("%s ended unexpectedly (%s): %s", c.label, how, said)
	}
	return fmt.Errorf("%s ended unexpectedly (%s). Send a message to start it again.", c.label, how)
}

func (c *Conn) end(err error) {
	c.ending.Do(func() {
		c.err = err
		close(c.done)
	})
}

// Done is closed by Close, or once the program has ended and its last line has been handled.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err is nil until Done is closed. Then it is a plain sentence on why, with the end of the program's stderr.
func (c *Conn) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

// Close ends the program, and returns when none of its processes is left. It is safe to repeat.
func (c *Conn) Close() {
	c.end(errors.New(c.label + " was stopped."))
	c.closing.Do(func() {
		_ = c.stdin.Close()
		c.proc.Stop()
		closeAll(c.stdout, c.stderr)
	})
}

// Send writes v as one line of JSON.
func (c *Conn) Send(ctx context.Context, v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return c.Stream(ctx, func(w io.Writer) error {
		_, err := w.Write(append(line, '\n'))
		return err
	})
}

// Stream gives write the program's input to itself, for whole lines with their endings.
// If ctx ends first, a write that has begun goes on in the background, so that no line is torn.
// A write that fails, or takes over a minute, ends the program.
func (c *Conn) Stream(ctx context.Context, write func(io.Writer) error) error {
	if err := errors.Join(ctx.Err(), c.Err()); err != nil {
		return err
	}
	select {
	case c.writing <- struct{}{}:
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
	written := make(chan struct{})
	go func() {
		hung := time.AfterFunc(writeTimeout, func() { c.fail(errors.New("it stopped reading")) })
		err := write(c.stdin)
		hung.Stop()
		if err == nil {
			close(written)
			<-c.writing
			return
		}
		// A broken pipe usually means that the program is exiting, and its own reason is the better one.
		select {
		case <-c.done:
		case <-time.After(2 * drainGrace):
			c.fail(err)
		}
	}()
	select {
	case <-written:
		return nil
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Conn) fail(cause error) {
	c.end(fmt.Errorf("%s did not take the message (%w), so it was stopped. Send the message again.", c.label, cause))
	c.Close()
}

// Background implements agent.Backgrounder for the jobs that a command left behind, where the system can tell.
func (c *Conn) Background(context.Context) []string {
	tree, ok := c.proc.(interface{ Detached() int })
	if !ok {
		return nil
	}
	switch jobs := tree.Detached(); jobs {
	case 0:
		return nil
	case 1:
		return []string{"a job that a command left running"}
	default:
		return []string{fmt.Sprintf("%d jobs that commands left running", jobs)}
	}
}
