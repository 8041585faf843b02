package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"linco-tray/app"
	"linco-tray/app/accounts"
	"linco-tray/app/choices"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/bridge/approval"
	"linco-tray/tray"
)

// inputLines reads standard input, a line at a time, while the command waits for other things too.
func inputLines(c call) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for in := bufio.NewScanner(c.cmd.InOrStdin()); in.Scan(); {
			lines <- in.Text()
		}
	}()
	return lines
}

func pairUser(c call, cfg *config.Config, bot config.Account, input <-chan string) error {
	if _, err := c.status(); errors.Is(err, control.ErrNotRunning) {
		if _, err := spawn(c, cfg, app.Options{}); err != nil {
			return err
		}
		c.say("linco-tray is now running in the background. `linco-tray stop` ends it.")
	} else if err != nil {
		return err
	}
	p, err := control.Call[accounts.Pairing](c.ctx, c.home, accounts.CallPair, bot.ID())
	if err != nil {
		return err
	}
	if p.Join != "" {
		c.say("You can write to %s in private once you share a server. To add it to one of yours, open %s", p.Bot, p.Join)
	}
	c.say("Within ten minutes, send this code to %s in %s: %s", p.Bot, p.App, p.Code)
	if p.Link != "" {
		c.say("Or open %s and press Start.", p.Link)
	}
	if p, err = nextStage(c, p, input, nil); err == nil && p.Stage == accounts.Confirming {
		c.say("The code was sent by %s.", p.Who)
		c.say("That account will be able to run agents on this computer and approve their commands.")
		c.say("Pair it? Type y or n, or answer in the tray, or run `linco-tray approve %s`.", p.Request)
		id := p.Request
		p, err = nextStage(c, p, input, func(line string) {
			verdict := approval.Deny
			if isYes(line) {
				verdict = approval.Allow
			}
			_ = c.app.Answer(c.ctx, id, approval.Answer{Verdict: verdict}) // the next stage says whose answer counted
		})
	}
	switch {
	case err != nil:
		return err
	case p.Stage != accounts.Paired:
		return errors.New(p.Problem)
	}
	c.say("Paired %s. Write to %s to begin.", p.Who, p.Bot)
	return offerAwake(c, input)
}

func offerAwake(c call, input <-chan string) error {
	now, err := control.Call[choices.Switches](c.ctx, c.home, choices.SwitchesCall, choices.Switches{})
	if err != nil || now.KeepAwake == tray.AwakeConnected {
		return err
	}
	c.say("A sleeping computer cannot answer. Keep it awake on mains power while connected? Type y or n.")
	var line string
	select {
	case line = <-input:
	case <-c.ctx.Done():
	}
	if !isYes(line) {
		c.say("Left as it was. `linco-tray keep-awake connected` turns it on.")
		return nil
	}
	if _, err = control.Call[choices.Switches](c.ctx, c.home, choices.SwitchesCall, choices.Switches{KeepAwake: tray.AwakeConnected}); err == nil {
		c.say("It will stay awake. `linco-tray keep-awake working` undoes that.")
	}
	return err
}

// nextStage waits for a pairing to move on. Without typed, lines are dropped: nobody may be confirmed before being named.
func nextStage(c call, seen accounts.Pairing, input <-chan string, typed func(line string)) (next accounts.Pairing, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		next, err = control.Call[accounts.Pairing](c.ctx, c.home, accounts.CallAwaitPair, seen)
	}()
	for {
		select {
		case line, open := <-input:
			if !open {
				input = nil
			} else if typed != nil {
				typed(line)
				input = nil
			}
		case <-done:
			if c.ctx.Err() != nil {
				return seen, fmt.Errorf("Interrupted. Pair later with `%s pair`.", c.cmd.Parent().CommandPath())
			}
			return next, err
		}
	}
}

func isYes(line string) bool {
	line = strings.ToLower(strings.TrimSpace(line))
	return line == "y" || line == "yes"
}
