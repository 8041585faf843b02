package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app"
	"linco-tray/app/bots"
	"linco-tray/app/choices"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/telegram"
	"linco-tray/tray"
)

const noBots = "No Telegram bot is in use. Add one with `linco-tray telegram add`."

func telegramCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "telegram", Short: "Add a Telegram bot, and say who may use it", Args: arguments(0, 0), RunE: untimed(listBots)}
	var token, agent, address, bot string
	add := &cobra.Command{
		Use: "add", Short: "Check a bot's token, save it and pair your account", Args: arguments(0, 0),
		RunE: untimed(func(c call) error { return addBot(c, token, agent, address) }),
	}
	add.Flags().StringVar(&token, "token", "", "the token from @BotFather (default $LINCO_TELEGRAM_TOKEN, or else read from standard input)")
	add.Flags().StringVar(&address, "api-url", "", "the address of a Bot API server of your own")
	agentFlag(add, &agent, "the agent that chats start with (default "+config.DefaultAgent+")")
	unpair := &cobra.Command{
		Use: "unpair USER_ID", Short: "Stop hearing and answering a Telegram account", Args: arguments(1, 1),
		RunE: timed(func(c call) error { return unpairUser(c, bot) }),
	}
	unpair.Flags().StringVar(&bot, "bot", "", "only for this bot")
	cmd.AddCommand(add, &cobra.Command{
		Use: "pair [BOT]", Short: "Pair one more Telegram account", Args: arguments(0, 1),
		RunE: untimed(func(c call) error { return pairUser(c, inputLines(c), strings.Join(c.args, "")) }),
	}, &cobra.Command{
		Use: "list", Short: "List the bots and who is paired with each", Args: arguments(0, 0), RunE: untimed(listBots),
	}, unpair)
	return cmd
}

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

func addBot(c call, token, agent, address string) error {
	cfg, err := config.Load(c.home)
	if errors.Is(err, config.ErrEmpty) {
		cfg = config.Defaults(c.home)
	} else if err != nil {
		return err
	}
	if agent = strings.ToLower(strings.TrimSpace(agent)); agent != "" {
		if err := checkInstalled(c, cfg, agent); err != nil {
			return err
		}
	}
	input := inputLines(c)
	if token = cmp.Or(token, os.Getenv("LINCO_TELEGRAM_TOKEN"), "-"); token == "-" {
		c.say("In Telegram, send /newbot to @BotFather. Then paste the token here:")
		select {
		case token = <-input:
		case <-c.ctx.Done():
			return errSaid
		}
	}
	// A bot that is saved keeps its agent, and Add explains a text that holds no token.
	if found := telegram.FindToken(token); agent == "" && found != "" && !config.HasBot(c.home, found) {
		if err := checkInstalled(c, cfg, config.DefaultAgent); err != nil {
			return err
		}
	}
	account, err := bots.Add(c.ctx, c.home, token, address, agent)
	if err != nil {
		return err
	}
	c.say("The token works. Saved the bot @%s, for %s, in %s.", account.Name, account.Agent, cfg.File())
	if cfg, err = config.Load(c.home); err != nil {
		return err
	}
	if len(cfg.Paired[account.ID()]) > 0 {
		c.say("Those who were paired still are. `linco-tray telegram pair` adds another.")
		return nil
	}
	return pairUser(c, input, account.Name)
}

func pairUser(c call, input <-chan string, bot string) error {
	if _, err := c.status(); errors.Is(err, control.ErrNotRunning) {
		cfg, err := config.Load(c.home)
		if err != nil {
			return err
		}
		if len(cfg.Paired) == 0 { // not worth starting the app for
			c.sayWarnings(cfg)
			return errors.New(noBots)
		}
		if _, err := spawn(c, cfg, app.Options{}); err != nil {
			return err
		}
		c.say("linco-tray is now running in the background. `linco-tray stop` ends it.")
	} else if err != nil {
		return err
	}
	p, err := control.Call[bots.Pairing](c.ctx, c.home, bots.CallPair, bot)
	if err != nil {
		return err
	}
	c.say("Within ten minutes, send this code to @%s in Telegram: %s", p.Bot, p.Code)
	c.say("Or open %s and press Start.", p.Link)
	if p, err = nextStage(c, p, input, nil); err == nil && p.Stage == bots.Confirming {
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
	case p.Stage != bots.Paired:
		return errors.New(p.Problem)
	}
	c.say("Paired %s. Write to @%s to begin.", p.Who, p.Bot)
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
func nextStage(c call, seen bots.Pairing, input <-chan string, typed func(line string)) (next bots.Pairing, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		next, err = control.Call[bots.Pairing](c.ctx, c.home, bots.CallAwaitPair, seen)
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
				return seen, errors.New("Interrupted. Pair later with `linco-tray telegram pair`.")
			}
			return next, err
		}
	}
}

func isYes(line string) bool {
	line = strings.ToLower(strings.TrimSpace(line))
	return line == "y" || line == "yes"
}

func listBots(c call) error {
	cfg, err := config.Load(c.home)
	if err != nil {
		return err
	}
	if len(cfg.Paired) == 0 {
		c.say(noBots)
	}
	for _, account := range cfg.Accounts {
		if account.Channel == config.TelegramChannel {
			c.say("@%s, for %s", account.Name, account.Agent)
			for _, p := range cfg.Paired[account.ID()] {
				c.say("  %d  %s", p.ID, p.Name)
			}
		}
	}
	c.sayWarnings(cfg)
	return nil
}

func unpairUser(c call, bot string) error {
	id, err := strconv.ParseInt(strings.TrimSpace(c.args[0]), 10, 64)
	if err != nil {
		return usageError(c.cmd, "Give the user's number, from `linco-tray telegram list`.")
	}
	bots, err := config.Unpair(c.home, strings.TrimPrefix(bot, "@"), id)
	if err != nil {
		return err
	}
	// It is true only once the running app knows.
	if err := c.app.Reload(c.ctx); err != nil && !errors.Is(err, control.ErrNotRunning) {
		return fmt.Errorf("The change is saved, but not yet in force: %w", err)
	}
	c.say("The user %d is no longer paired with @%s.", id, strings.Join(bots, ", @"))
	return nil
}
