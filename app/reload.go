package app

import (
	"errors"
	"fmt"

	"linco-tray/app/config"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/status"
)

func (a *App) hubConfig(cfg *config.Config) chat.Config {
	for _, warning := range cfg.Warnings {
		a.log.Warn("config.json", "warning", warning)
	}
	l := cfg.Limits
	return chat.Config{
		Agents: a.setups(cfg), Attachments: l.Attachments, AttachmentsDir: l.AttachmentsDirName, MaxQueue: l.Queue,
		MaxWorking: l.WorkingAgents, MaxIdle: l.IdleAgents, AgentIdle: l.AgentIdle, ApprovalTimeout: l.ApprovalTimeout,
	}
}

func (a *App) watchConfig(home string) {
	if err := config.Watch(a.ctx, home, func() { _ = a.reload() }); err != nil { // reload shows its own errors
		a.log.Warn("cannot watch config.json; use `linco-tray reload` after changing it", "error", err)
	}
}

// reload puts the file's settings into force. After an error the old ones still apply.
func (a *App) reload() error {
	a.reloadMu.Lock()
	defer a.reloadMu.Unlock()
	if a.ctx.Err() != nil {
		return errors.New("linco-tray is shutting down. Start it again.")
	}
	old := a.config.Load()
	cfg, err := config.Load(old.Home)
	if err == nil && cfg.DataDir != old.DataDir {
		err = fmt.Errorf("lincoHome in %s has changed, which needs a restart. Run `linco-tray stop`, then start it again.", old.File())
	}
	a.setProblem(err)
	if err != nil {
		return err
	}
	a.log.SetSecrets(cfg.Secrets())
	a.log.SetLevel(cfg.LogLevel)
	a.runner.Hide(cfg.Secrets()...)
	a.config.Store(cfg)
	a.hub.Configure(a.hubConfig(cfg))
	a.connect(cfg)
	a.endOrphanedYolo(cfg)
	a.log.Info("reloaded", "accounts", len(cfg.Accounts))
	return a.followPage(old.Page, cfg.Page)
}

func (a *App) setProblem(err error) {
	problem := ""
	if err != nil {
		problem = a.log.Redact(err.Error())
	}
	if old := a.problem.Swap(&problem); problem != "" && (old == nil || *old != problem) {
		a.log.Error("the settings were not applied", "error", problem)
		a.alert(status.Alert{Title: "The settings were not applied", Text: problem})
	}
	a.hub.Changed()
}
