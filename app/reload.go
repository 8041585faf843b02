package app

import (
	"errors"
	"fmt"

	"linco-tray/app/config"
	"linco-tray/bridge/chat"
)

func (a *running) hubConfig(cfg *config.Config) chat.Config {
	for _, warning := range cfg.Warnings {
		a.Log.Warn("config.json", "warning", warning)
	}
	l := cfg.Limits
	return chat.Config{
		Agents: a.agents.Setups(cfg), Attachments: l.Attachments, AttachmentsDir: l.AttachmentsDirName, MaxQueue: l.Queue,
		MaxWorking: l.WorkingAgents, MaxIdle: l.IdleAgents, AgentIdle: l.AgentIdle, ApprovalTimeout: l.ApprovalTimeout,
	}
}

func (a *running) watchConfig(home string) {
	if err := config.Watch(a.Ctx, home, func() { _ = a.reload() }); err != nil { // reload shows its own errors
		a.Log.Warn("cannot watch config.json; use `linco-tray reload` after changing it", "error", err)
	}
}

// reload puts the file's settings into force. After an error the old ones still apply.
func (a *running) reload() error {
	a.reloadMu.Lock()
	defer a.reloadMu.Unlock()
	if a.Ctx.Err() != nil {
		return errors.New("linco-tray is shutting down. Start it again.")
	}
	old := a.Config()
	cfg, err := config.Load(old.Home)
	if err == nil && cfg.DataDir != old.DataDir {
		err = fmt.Errorf("lincoHome in %s has changed, which needs a restart. Run `linco-tray stop`, then start it again.", old.File())
	}
	a.SetConfigProblem(err)
	if err != nil {
		return err
	}
	a.Log.SetSecrets(cfg.Secrets())
	a.Log.SetLevel(cfg.LogLevel)
	a.Runner.Hide(cfg.Secrets()...)
	a.SetConfig(cfg)
	a.Hub.Configure(a.hubConfig(cfg))
	a.accounts.Connect(cfg)
	a.accounts.EndOrphanedYolo(cfg)
	a.Log.Info("reloaded", "accounts", len(cfg.Accounts))
	return a.page.follow(old.Page, cfg.Page)
}
