package conformance

import (
	"runtime"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
)

// background checks that a session knows of the work that closing it would end, so that the chat can spare it.
func (s suite) background(t *testing.T) {
	steps := map[string]func(string) model.Step{}
	if s.InBackground != nil {
		steps["its own"] = s.InBackground
	}
	if !s.Gateway && runtime.GOOS == "linux" {
		// The pipe holds the shell until the job has left its process group, which Codex kills when the shell ends.
		steps["left by a shell"] = func(command string) model.Step {
			return model.Shell("setsid -f sh -c 'exec " + command + " >/dev/null 2>&1' | cat")
		}
	}
	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			c := s.Open(t, s.options(t))
			c.Answer(Allow)
			work := func() []string { return c.Session.(agent.Backgrounder).Background(t.Context()) }
			c.Play(model.Shell("touch "+c.Path("done")), model.Say("Done."))
			need.Until(t, "a finished command is no work", func() bool { return len(work()) == 0 })

			sleeper := NewSleeper(t, c.Options.Dir)
			c.Play(step(sleeper.Command()), model.Say("Started."))
			need.Until(t, "the command runs", sleeper.Running)
			if got := work(); len(got) != 1 {
				t.Errorf("the work in the background is %q", got)
			}
			c.Session.Close()
			need.Until(t, "the command has ended", func() bool { return !sleeper.Running() })
		})
	}
}
