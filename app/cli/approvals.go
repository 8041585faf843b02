package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/render"
)

func approvalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "approvals", Short: "Show each open request in full, with the code to answer it by", Args: arguments(0, 0),
		RunE: timed(func(c call) error {
			st, err := c.status()
			switch {
			case err != nil:
				return err
			case asJSON:
				return c.sayJSON(orEmpty(st.Requests))
			case len(st.Requests) == 0:
				c.say("Nothing is waiting for you.")
			}
			for i, r := range st.Requests {
				if i > 0 {
					c.say("")
				}
				c.sayRequest(r)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (c call) sayRequest(r approval.Request) {
	c.say("%s  %s", r.ID, r.Title())
	if r.Project != "" {
		c.say("  From %s in %s", r.Agent, r.Project)
	}
	// The bar keeps a request's text from posing as ours, or as another request.
	for line := range strings.SplitSeq(r.Body(), "\n") {
		c.say("  | %s", line)
	}
	if warning := r.Warning(); warning != "" {
		c.say("  Warning: %s", warning)
	}
	how := "approve " + r.ID
	switch {
	case r.Kind == approval.Questions:
		how = "answer " + r.ID + " TEXT"
	case r.CanRemember():
		how += " [--for-chat]"
	}
	c.say("  Run `linco-tray %s` or `linco-tray deny %s [REASON]`.", how, r.ID)
	for _, o := range r.Offers {
		c.say("  `linco-tray approve %s %s` is \"%s\".", r.ID, o.Word, o.Label)
	}
	if !r.Expires.IsZero() {
		c.say("  Unanswered, it expires within %v.", max(time.Until(r.Expires), 0).Round(time.Second))
	}
}

func approveCommand() *cobra.Command {
	var forChat bool
	cmd := settleCommand("approve CODE [similar|edits|always]", "Approve a request, and perhaps more like it", arguments(1, 2), "Approved", func(r approval.Request, word string) (approval.Answer, error) {
		switch {
		case r.Kind == approval.Questions:
			return approval.Answer{}, fmt.Errorf("%s is a question. Use `linco-tray answer %[1]s TEXT`.", r.ID)
		case forChat && !r.CanRemember():
			return approval.Answer{}, fmt.Errorf("%s can only be approved once. Leave out --for-chat.", r.ID)
		case forChat:
			return approval.Answer{Verdict: approval.AllowForChat}, nil
		}
		for _, o := range r.Approvals() {
			if strings.EqualFold(o.Word, word) {
				return approval.Answer{Verdict: o.Verdict}, nil
			}
		}
		return approval.Answer{}, fmt.Errorf("%s cannot be approved with %q. `linco-tray approvals` shows its choices.", r.ID, render.Shorten(word, 20))
	})
	cmd.Flags().BoolVar(&forChat, "for-chat", false, "also approve this exact command or file for the rest of the chat")
	return cmd
}

func denyCommand() *cobra.Command {
	cmd := settleCommand("deny CODE [REASON]", "Deny a request, and tell the agent why", arguments(1, anyNumber), "Denied",
		func(_ approval.Request, reason string) (approval.Answer, error) {
			return approval.Answer{Verdict: approval.Deny, Reason: reason}, nil
		})
	cmd.Flags().SetInterspersed(false) // the reason may mention a flag
	return cmd
}

func answerCommand() *cobra.Command {
	cmd := settleCommand("answer CODE TEXT", "Answer a question with an option's number or your own words",
		arguments(2, anyNumber), "Answered", func(r approval.Request, text string) (approval.Answer, error) {
			if r.Kind != approval.Questions {
				return approval.Answer{}, fmt.Errorf("%s is not a question. Use `linco-tray approve %[1]s` or `linco-tray deny %[1]s`.", r.ID)
			}
			choices, err := approval.ParseChoices(r, text)
			return approval.Answer{Verdict: approval.Allow, Choices: choices}, err
		})
	cmd.Long = cmd.Short + ".\nSeparate the answers to several questions with a quoted |."
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// settleCommand makes a command that answers the request named first, given the words after it.
func settleCommand(use, short string, args cobra.PositionalArgs, done string, decide func(approval.Request, string) (approval.Answer, error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: completeRequests,
		RunE: timed(func(c call) error {
			st, err := c.status()
			if err != nil {
				return err
			}
			id := strings.TrimSpace(c.args[0])
			i := slices.IndexFunc(st.Requests, func(r approval.Request) bool { return strings.EqualFold(r.ID, id) })
			if i < 0 {
				return fmt.Errorf("No request %q is open: it may have been answered, or have expired. See `linco-tray approvals`.", id)
			}
			r := st.Requests[i]
			answer, err := decide(r, strings.Join(c.args[1:], " "))
			if err == nil {
				err = c.app.Answer(c.ctx, r.ID, answer)
			}
			if err == nil {
				c.say("%s %s: %s", done, r.ID, r.Title())
			}
			return err
		}),
	}
}

func completeRequests(cmd *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if home, err := config.Home(); err == nil && len(args) == 0 {
		st, _ := control.Client{Home: home}.Status(cmd.Context())
		for _, r := range st.Requests {
			ids = append(ids, cobra.CompletionWithDesc(r.ID, approval.Visible(r.Title())))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
