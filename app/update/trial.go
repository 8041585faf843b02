package update

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A trial is a real run of the new build, as a child of the old one. Any two releases must understand each other here:
// the child finds a Trial in trialVariable, prints the words below, and stops when a byte arrives on its input.
const (
	trialVariable = "LINCO_UPDATE_TRIAL"

	saidStarted = "started"
	saidUp      = "up"      // and has stayed so for a moment; from here on it may take as long as its turns do
	saidPassed  = "passed"  // it has shut down again, to be installed
	saidStopped = "stopped" // it has shut down because it was told to
)

const (
	// minUptime is how long a build must keep running to count as up.
	minUptime = 2 * time.Second
	// stopPatience is how long a build on trial may take to shut down.
	stopPatience = 10 * time.Second
)

// Trial is what a build knows of its own trial.
type Trial struct {
	Installed string   `json:"installed"` // the path of the program that it would replace
	Links     []string `json:"links"`     // the accounts that must connect
	passed    bool
}

// OnTrial returns this process's trial, or nil. Only the first call finds it, so that no child inherits it.
func OnTrial() *Trial {
	var t Trial
	err := json.Unmarshal([]byte(os.Getenv(trialVariable)), &t)
	_ = os.Unsetenv(trialVariable)
	if err != nil {
		return nil
	}
	return &t
}

// Run checks that the running app comes up and stays up, and then quits it. connected and idle wait for those
// conditions, and return false once ctx has ended.
func (t *Trial) Run(ctx context.Context, connected, idle func() bool, quit func()) {
	defer quit()
	go func() {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n > 0 {
			quit()
		}
	}()
	fmt.Println(saidStarted)
	if !connected() {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(minUptime):
		fmt.Println(saidUp)
		t.passed = idle()
	}
}

// End gives the verdict, once the app has shut down without an error.
func (t *Trial) End() error {
	if !t.passed {
		fmt.Println(saidStopped)
		return nil
	}
	if _, err := fmt.Println(saidPassed); err != nil {
		// The old build was killed, so nobody else is left to bring the app back.
		return become(t.Installed, os.Args[1:])
	}
	return nil
}

// try returns nil if the new build has passed its trial.
func (up *Update) try(ctx context.Context, args, env, links []string) error {
	if err := os.MkdirAll(filepath.Dir(up.LogFile), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(up.LogFile, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	trial, err := json.Marshal(Trial{Installed: up.updater.Path, Links: links})
	if err != nil {
		return err
	}
	patience := cmp.Or(up.updater.Patience, time.Minute)
	limited, giveUp := context.WithCancel(ctx)
	defer giveUp()
	deadline := time.AfterFunc(patience, giveUp)
	defer deadline.Stop()

	cmd := exec.CommandContext(limited, up.staged(), args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(env, trialVariable+"="+string(trial)), log, min(stopPatience, patience)
	said, exit := listen(cmd, func() { deadline.Stop() })
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case said[saidPassed] && cmd.ProcessState.Success():
		return nil
	case limited.Err() != nil && said[saidStarted]:
		return fmt.Errorf("The new build started, but its accounts did not connect within %.0f s.", patience.Seconds())
	case limited.Err() != nil:
		return fmt.Errorf("The new build did not come up within %.0f s.", patience.Seconds())
	case said[saidStopped]:
		return errInterrupted
	}
	why := fmt.Sprintf("The new build did not come up (%v).", cmp.Or(exit, errors.New("exit status 0")))
	// What it printed stays on this computer, because a crash report may hold anything.
	if info, err := log.Stat(); err == nil && info.Size() > 0 {
		why += " Its errors are in update.log, in the log folder."
	}
	return errors.New(why)
}

// listen runs a build on trial, and returns the words that it said.
func listen(cmd *exec.Cmd, up func()) (said map[string]bool, exit error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.Cancel = func() error {
		_, err := input.Write([]byte{'\n'})
		return err
	}
	// Unlike StdoutPipe, this cannot be held open by something that the build has left running.
	output, writer := io.Pipe()
	cmd.Stdout = writer
	go func() {
		exit = cmd.Run()
		writer.Close()
	}()
	said = map[string]bool{}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch word := strings.TrimSpace(lines.Text()); word {
		case saidUp:
			up()
		case saidStarted, saidPassed, saidStopped:
			said[word] = true
		}
	}
	_, _ = io.Copy(io.Discard, output) // after a line that was too long
	return said, exit
}
