package accounts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"time"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/app/version"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/linco"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/event"
)

// linkPatience is longer than any channel takes to give up on a first connection.
const linkPatience = 20 * time.Second

func (m *Manager) openLinco(account config.Account, device config.Device) channel.Channel {
	l := account.Linco
	return linco.New(linco.Config{
		Channel: account.Channel, Account: account.Name, Agent: account.Agent,
		URL: l.URL, AppID: l.AppID, AppSecret: l.AppSecret, AgentID: l.AgentID, AllowInsecure: l.AllowInsecure,
		Device: linco.Device(device), Version: version.Version, InstallType: m.updates.InstallType(), SelfUpdate: m.updates.Declines() == nil,
		ReconnectMin: l.ReconnectMin, ReconnectMax: l.ReconnectMax, Heartbeat: l.Heartbeat, ConnectTimeout: l.ConnectTimeout,
		EarlyReply: l.EarlyReply, MaxFrame: l.MaxFrameBytes,
	}, m.app.Log.Logger)
}

// addLinco tries a token on its server, and saves it only if that accepts it.
func (m *Manager) addLinco(ctx context.Context, n config.NewAccount) (config.Account, error) {
	cfg := m.app.Config()
	account, err := config.PreviewAccount(cfg.Home, n)
	if errors.Is(err, config.ErrOtherToken) {
		return account, fmt.Errorf("Nothing was saved. The account %s already has another token. Use its Replace token, or add --account NAME for a new one.", account.Name)
	} else if err != nil {
		return account, fmt.Errorf("Nothing was saved. %w", err)
	}
	for _, other := range cfg.Accounts {
		if other.ID() != account.ID() && other.Linco.AppID == account.Linco.AppID && other.Linco.AppSecret == account.Linco.AppSecret {
			return account, fmt.Errorf("Nothing was saved. The account %s already uses this token, for %s, and the two would disconnect each other. Get a token for %s from Linco.",
				other.Name, other.Agent, account.Agent)
		}
	}
	// A trial would push the running account off its link.
	if old, ok := m.running()[account.ID()]; ok && reflect.DeepEqual(old.settings, connection(account)) {
		return account, nil
	}
	device, _ := cfg.Device() // Connect reports a failure to save it
	if err := try(ctx, m.openLinco(account, device)); err != nil {
		return account, fmt.Errorf("Nothing was saved. %w", err)
	}
	_, err = config.AddAccount(cfg.Home, n)
	return account, err
}

// try runs a channel until its first attempt to connect has ended.
func try(ctx context.Context, ch channel.Channel) error {
	ctx, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	host := &trial{channel: ch, end: cancel, state: channel.Connecting}
	_ = ch.Run(ctx, host) // what went wrong has come through SetLink

	cause, _, _ := strings.Cut(host.detail, ". ") // the rest is advice for an account that is saved
	switch host.state {
	case channel.Connected:
		return nil
	case channel.Rejected:
		return fmt.Errorf("%s. Get a new token from Linco, and paste it here.", cause)
	case channel.Offline:
		return fmt.Errorf("%s. Check the address and the network, then try again.", cause)
	default:
		return errors.New("The server did not answer. Check the address and the network, then try again.")
	}
}

// trial is the host of a channel whose account is not saved. It keeps the first outcome, and runs no message.
type trial struct {
	channel channel.Channel
	end     func()
	state   channel.LinkState
	detail  string
}

func (t *trial) SetLink(state channel.LinkState, detail string) {
	if t.state == channel.Connecting && state != channel.Connecting {
		t.state, t.detail = state, detail
		t.end()
	}
}

var errTrial = errors.New("linco-tray was still checking this account, so nothing was done. Send it again.")

func (t *trial) Receive(m channel.Message) {
	t.channel.Open(m.Turn).Send(event.End{Reason: event.Failed, Text: errTrial.Error(), Error: errTrial.Error()})
}

func (*trial) Answer(channel.Address, string, approval.Kind, approval.Answer) error { return errTrial }
func (*trial) Spool() (*os.File, error)                                             { return nil, errTrial }
func (*trial) Limits() channel.Limits                                               { return channel.Limits{} }
func (*trial) Reroute(channel.Turn)                                                 {}
func (*trial) Delivered(channel.Turn)                                               {}
func (*trial) Stop(channel.Address, string)                                         {}

// parseLincoSetup reads a token, or the commands that Linco gives people to paste into a terminal. Nothing in them is run.
func parseLincoSetup(text string) (n config.NewAccount, err error) {
	text = strings.TrimSpace(text)
	for _, kind := range apps.All {
		if _, _, err := kind.Read(messenger.Login{"token": text}); err == nil && !strings.Contains(text, "--token") {
			return n, fmt.Errorf("That is a %s bot's token. Choose %[1]s above.", kind.Label)
		}
	}
	flags := map[string]*string{
		"token": &n.Token, "app-id": &n.AppID, "app-secret": &n.AppSecret, "channel": &n.Channel, "agent": &n.Agent, "account": &n.Name, "ws-url": &n.URL,
	}
	// Chat apps and editors curl quotes.
	straight := strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'").Replace(text)
	for _, m := range regexp.MustCompile(`--([a-z-]+)(?:(?:=| +)(?:"([^"]*)"|'([^']*)'|([^-\s;&][^\s;]*)))?`).FindAllStringSubmatch(straight, -1) {
		if field := flags[m[1]]; field != nil {
			*field = m[2] + m[3] + m[4]
		}
		n.AllowInsecure, n.Force = n.AllowInsecure || m[1] == "allow-insecure-ws", n.Force || m[1] == "force"
	}
	if len(strings.Fields(text)) == 1 {
		n = config.NewAccount{Token: straight}
	}
	switch {
	case !strings.Contains(n.Token, ":") && (n.AppID == "" || n.AppSecret == ""):
		return n, errors.New("That holds no Linco token, which looks like appId:appSecret. Paste the token, or the whole command from the Linco app.")
	case strings.Contains(text, " ws-prefix ") && n.URL == "": // or the token would go to the usual server
		return n, errors.New("These commands name another server with ws-prefix. Run them in a terminal, or add --ws-url to the init command.")
	}
	return n, nil
}
