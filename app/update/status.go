package update

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/safefile"
)

// State is how far an update has come. The values are those that Linco's clients know.
type State string

// The states, in order.
const (
	Downloading State = "scheduled"
	Waiting     State = "waiting_exit"
	Trying      State = "starting"
	Swapping    State = "installing"
	Succeeded   State = "success"
	Failed      State = "failed"
)

// Status is the record of the latest update. One version writes it and another reads it, so fields are only ever added.
type Status struct {
	State   State     `json:"state"`
	Package string    `json:"packageName"`
	From    string    `json:"fromVersion"`
	Target  string    `json:"targetVersion"`
	At      time.Time `json:"updatedAt"`
	LogFile string    `json:"logFile"`
	Error   string    `json:"error,omitempty"`
	Asker   *Asker    `json:"asker,omitempty"`
	// Told is set once the outcome has been passed on.
	Told bool `json:"told,omitempty"`
}

// Asker is the chat that asked for an update.
type Asker struct {
	Channel string       `json:"channel"`
	Turn    channel.Turn `json:"turn"`
}

func (s Status) String() string {
	switch s.State {
	case Succeeded:
		return fmt.Sprintf("Updated from %s to %s.", s.From, s.Target)
	case Failed:
		return fmt.Sprintf("The update to %s failed, so %s was kept. %s", s.Target, s.From, s.Error)
	case Downloading:
		return fmt.Sprintf("Downloading %s.", s.Target)
	case Waiting:
		return fmt.Sprintf("Version %s is verified. linco-tray restarts with it as soon as no turn is running.", s.Target)
	default:
		return fmt.Sprintf("Version %s is on trial.", s.Target)
	}
}

func (u Updater) statusFile() string { return filepath.Join(u.Home, "update.json") }

// Status returns the record, if there is one.
func (u Updater) Status() (s Status, ok bool) {
	data, err := os.ReadFile(u.statusFile())
	return s, err == nil && json.Unmarshal(data, &s) == nil
}

func (u Updater) save(s Status) error {
	s.At = time.Now().UTC().Truncate(time.Millisecond)
	data, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		err = safefile.WriteFile(u.statusFile(), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("Cannot record the update: %w.", err)
	}
	return nil
}

// Conclude settles the update that an earlier run began, if any, and passes its outcome to tell, once.
// Call it when the app is up.
func (u Updater) Conclude(tell func(Status)) error {
	s, ok := u.Status()
	if !ok {
		return nil
	}
	u.sweep()
	switch {
	case s.Told:
		return nil
	case s.State == Swapping && s.Target == u.Version:
		s.State = Succeeded
	case s.State != Failed:
		s.State, s.Error = Failed, errInterrupted.Error()
	}
	tell(s)
	s.Told = true
	return u.save(s)
}
