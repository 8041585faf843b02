package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/proc"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show links, chats and open requests; exit 1 if not running", Args: arguments(0, 0),
		RunE: timed(func(c call) error {
			st, err := c.status()
			running := err == nil
			cfg, broken := config.Load(c.home)
			if broken != nil { // a running app reports that itself
				cfg = &config.Config{}
			}
			switch {
			case !running && !errors.Is(err, control.ErrNotRunning):
				return err
			case asJSON:
				err = c.sayJSON(statusJSON(st, running, cfg.Warnings))
			case running:
				c.sayStatus(st)
				c.sayOtherPort(cfg, st.Page)
				c.sayWarnings(cfg)
			case broken != nil:
				c.say("linco-tray is not running, and cannot use its settings. %s", broken)
			default:
				c.sayNotRunning(cfg, control.ErrNotRunning.Error())
				c.sayWarnings(cfg)
			}
			if !running {
				return errSaid
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func statusJSON(st control.Status, running bool, warnings []string) any {
	out := struct {
		Running bool `json:"running"`
		*control.Status
		Warnings []string `json:"warnings,omitempty"`
	}{Running: running, Warnings: warnings}
	if running {
		st.Links, st.Chats, st.Requests = orEmpty(st.Links), orEmpty(st.Chats), orEmpty(st.Requests)
		out.Status = &st
	}
	return out
}

// orEmpty spares scripts a null where they expect a list.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// sayNotRunning says the usual line, unless linco-connect runs instead and has to be dealt with first.
func (c call) sayNotRunning(cfg *config.Config, usual string) {
	if err := control.CheckLincoConnect(cfg.DataDir); err != nil {
		c.say("linco-tray is not running.")
		c.say("%s", err)
		return
	}
	c.say("%s", usual)
}

func (c call) sayStatus(st control.Status) {
	where := "without a tray"
	if st.Tray {
		where = "in the tray"
	}
	c.say("linco-tray %s is running %s (process %d).", st.Version, where, st.PID)
	if st.ConfigProblem != "" {
		c.say("Problem: %s", st.ConfigProblem)
	}
	c.say("Approval mode: %s", st.Mode)
	if st.Page != "" {
		c.say("Test page: %s (sign in with `linco-tray page`)", st.Page)
	}
	var accounts, chats, requests []string
	for _, link := range st.Links {
		if !link.Local {
			accounts = append(accounts, strings.TrimSuffix(fmt.Sprintf("%s: %s. %s", link.Label, link.State, link.Detail), ". "))
		}
	}
	for _, chat := range st.Chats {
		chats = append(chats, describeChat(chat))
	}
	for _, r := range st.Requests {
		requests = append(requests, r.ID+"  "+r.Title())
	}
	if len(accounts) == 0 {
		c.say("No account is in use. Add one with `linco-tray init` or %s.", apps.AddCommand())
	}
	c.sayList("Accounts:", accounts)
	c.sayList("Chats:", chats)
	c.sayList("Waiting for you (read them with `linco-tray approvals`):", requests)
}

func describeChat(chat status.Chat) string {
	line := fmt.Sprintf("%-8s %s in %s, %s", chat.State, chat.Address.Agent, chat.Project, chat.ModeName())
	if chat.Unasked != "" {
		line += " (but it " + chat.Unasked + " without asking)"
	}
	if chat.Queued > 0 {
		line += fmt.Sprintf(", %d queued", chat.Queued)
	}
	return strings.TrimSuffix(line+": "+chat.Title, ": ")
}

func (c call) sayList(title string, items []string) {
	if len(items) > 0 {
		c.say("%s", title)
	}
	for _, item := range items {
		c.say("  %s", item)
	}
}

func pageCommand() *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use: "page", Short: "Print a link that signs in to the test page, and open it on a desktop", Args: arguments(0, 0),
		RunE: timed(func(c call) error { return c.showPage(!printOnly) }),
	}
	cmd.Flags().BoolVar(&printOnly, "no-open", false, "only print the link")
	return cmd
}

// showPage prints a link to the test page, and may open it.
func (c call) showPage(open bool) error {
	url, err := c.app.PageURL(c.ctx)
	if err != nil {
		return err
	}
	c.say("%s", url)
	if !open || !tray.Available() {
		return nil
	}
	// A link works once, so the browser gets one of its own.
	if url, err = c.app.PageURL(c.ctx); err == nil {
		err = proc.Open(url)
	}
	if err != nil {
		c.cmd.PrintErrf("Open the link yourself: %v.\n", err)
	}
	return nil
}

func (c call) sayOtherPort(cfg *config.Config, url string) {
	if note := cfg.Page.OtherPort(url); note != "" {
		c.say("%s", note)
	}
}
