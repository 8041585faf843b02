package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"linco-tray/app/awake"
	"linco-tray/app/bots"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/web"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/channel/telegram"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

// linkPatience is longer than any channel takes to give up on a first connection.
const linkPatience = 20 * time.Second

// Offer adds the ways to a first account: the menu's entry, its view of the page, and pairing from a terminal.
func (a *Manager) Offer(page *web.Server, openPage func(fragment string) error) {
	a.Menu = append(a.Menu, func(s *tray.State) { s.Connect = func() error { return openPage("view=connect") } })
	control.HandlePerson(a.Control, bots.CallPair, a.Bots.StartPairing)
	control.Handle(a.Control, bots.CallAwaitPair, a.Bots.AwaitPairing)

	api := http.NewServeMux()
	api.Handle("POST /bots", web.JSON(func(*http.Request, struct{}) (any, error) { return a.listBots(), nil }))
	api.Handle("POST /linco", web.JSON(func(r *http.Request, f connectForm) (any, error) { return a.connectLinco(r.Context(), f) }))
	api.Handle("POST /telegram", web.JSON(func(r *http.Request, f connectForm) (any, error) { return a.connectTelegram(r.Context(), f) }))
	api.Handle("POST /pair", web.JSON(func(r *http.Request, in struct{ Bot string }) (any, error) {
		return a.Bots.StartPairing(r.Context(), in.Bot)
	}))
	api.Handle("POST /await", web.JSON(func(r *http.Request, seen bots.Pairing) (any, error) { return a.Bots.AwaitPairing(r.Context(), seen) }))
	api.Handle("POST /unpair", web.JSON(func(_ *http.Request, in struct {
		Bot string
		ID  int64
	}) (any, error) {
		if _, err := config.Unpair(a.Config().Home, in.Bot, in.ID); err != nil {
			return nil, err
		}
		return nil, a.Reload()
	}))
	api.Handle("POST /awake", web.JSON(func(_ *http.Request, in struct{ On *bool }) (_ any, err error) {
		if in.On != nil && *in.On {
			err = awake.Choose(a.App, tray.AwakeConnected)
		} else if in.On != nil {
			err = awake.Choose(a.App, tray.AwakeWorking)
		}
		return a.Choices.KeepAwake() == tray.AwakeConnected, err
	}))
	page.AddView(web.View{Name: "connect", Label: "Connect a chat", Module: web.ConnectView, API: api})
}

type connectForm struct{ Token, Agent, Address string }

type listedBot struct {
	Name   string
	People []config.Person
}

func (a *Manager) listBots() []listedBot {
	cfg, list := a.Config(), []listedBot{}
	for _, account := range cfg.Accounts {
		if account.Channel == config.TelegramChannel {
			list = append(list, listedBot{account.Name, append([]config.Person{}, cfg.Paired[account.ID()]...)})
		}
	}
	return list
}

func (a *Manager) newBots() *bots.Bots {
	return bots.New(a.Ctx, bots.Deps{
		Hub: a.Hub, Log: a.Log.Logger, Config: a.Config, Reload: a.Reload, Settled: a.settledLink, Commands: a.Commands, Agents: a.botAgents,
	})
}

func (a *Manager) botAgents() (agents []messenger.Agent) {
	for _, installed := range a.agents.Installed() {
		info := installed.Info()
		agents = append(agents, messenger.Agent{Name: info.Name, Label: info.Label})
	}
	sort.Slice(agents, func(i, j int) bool { return agents[i].Name < agents[j].Name })
	return agents
}

func (a *Manager) checkAgent(name string) error {
	if !slices.ContainsFunc(a.botAgents(), func(installed messenger.Agent) bool { return installed.Name == name }) {
		return fmt.Errorf("The agent %.40q is not installed on this computer. Install it, then try again.", name)
	}
	return nil
}

func (a *Manager) connectTelegram(ctx context.Context, f connectForm) (bots.Pairing, error) {
	if err := a.checkAgent(f.Agent); err != nil {
		return bots.Pairing{}, err
	}
	account, err := bots.Add(ctx, a.Config().Home, f.Token, f.Address, f.Agent)
	if err != nil {
		return bots.Pairing{}, err
	}
	return a.Bots.StartPairing(ctx, account.Name)
}

// connectLinco checks a token by using it, because a trial connection could be handed messages.
func (a *Manager) connectLinco(ctx context.Context, f connectForm) (link status.Link, err error) {
	n, err := parseLincoSetup(f.Token)
	if err != nil {
		return link, err
	}
	n.Agent = strings.ToLower(cmp.Or(n.Agent, f.Agent))
	if err := a.checkAgent(n.Agent); err != nil {
		return link, err
	}
	home := a.Config().Home
	before, _ := config.AccountIDs(home, cmp.Or(n.Channel, config.DefaultChannel)) // it fails for a channel that is new
	account, err := config.AddAccount(home, n)
	if err != nil {
		return link, err
	}
	if err := a.Reload(); err != nil {
		return link, err
	}
	a.mu.Lock()
	running, ok := a.accounts[account.ID()]
	a.mu.Unlock()
	if !ok {
		return link, errors.New("The account is saved, but not in use. `linco-tray doctor` says why.")
	}
	if link = a.settledLink(ctx, running.channel.Info().ID); link.State != channel.Rejected {
		return link, nil
	}
	// Left in place it would hide "Connect a chat…", and stand in the way of the right token.
	if !slices.Contains(before, account.Name) {
		if _, err := config.RemoveAccount(home, account.Channel, account.Agent, account.Name); err == nil && a.Reload() == nil {
			cause, _, _ := strings.Cut(link.Detail, ". ") // the rest is advice for an account that is saved
			return link, fmt.Errorf("Nothing was saved. %s. Get a new token from Linco, and paste it here.", cause)
		}
	}
	return link, errors.New(link.Detail)
}

// parseLincoSetup reads a token, or the commands that Linco gives people to paste into a terminal. Nothing in them is run.
func parseLincoSetup(text string) (n config.NewAccount, err error) {
	if text = strings.TrimSpace(text); strings.Contains(telegram.FindToken(text), ":AA") {
		return n, errors.New("That is a Telegram bot's token. Choose Telegram above.")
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

// settledLink waits until a link's first attempt has ended.
func (a *Manager) settledLink(ctx context.Context, id string) (link status.Link) {
	a.Hub.Retry(id) // its cause may have been mended since
	ctx, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	for changes := a.Hub.Watch(ctx); ; {
		select {
		case <-ctx.Done():
			link.Detail = "The server has not answered yet."
			return link
		case <-changes:
		}
		links := a.Hub.Snapshot().Links
		if i := slices.IndexFunc(links, func(l status.Link) bool { return l.ID == id }); i >= 0 {
			if link = links[i]; link.State != channel.Connecting {
				return link
			}
		}
	}
}
