package messenger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/bridge/channel"
)

// bot is what all parts of a Channel know. None of its fields changes once Run has begun.
type bot struct {
	*tasks
	kind    Kind
	cfg     Config
	botID   string
	service Service
	traits  Traits
	syntax  syntax
	log     *slog.Logger
	host    channel.Host
	groups  groups
	chosen  *stored[string] // each chat's agent, by its key
}

func newBot(k Kind, cfg Config, log *slog.Logger) *bot {
	cfg.Second = cmp.Or(cfg.Second, time.Second)
	b := &bot{tasks: newTasks(), kind: k, cfg: cfg, service: k.Open(cfg), log: log.With("channel", k.Name, "account", cfg.Account)}
	_, b.botID, _ = k.Read(cfg.Login)
	if b.traits = b.service.Traits(); !b.traits.hasButtons() {
		b.traits.Text.Size -= legendRoom
	}
	b.syntax = syntax{b.traits.Prefix, slices.Concat(cfg.Commands, ownCommands)}
	b.chosen, b.groups = load[string](b, ".json"), groups{load[string](b, ".moves.json")}
	return b
}

func (b *bot) file(ending string) string {
	return filepath.Join(b.cfg.DataDir, b.kind.Name, b.botID+ending)
}

func (b *bot) paired(user string) bool { return slices.Contains(b.cfg.Paired(), user) }

func (b *bot) agentOf(p Place) string { return cmp.Or(b.chosen.all()[b.groups.key(p)], b.cfg.Agent) }

func (b *bot) turnTo(to route, id string) channel.Turn {
	chat := channel.Address{Channel: b.kind.Name, Account: b.cfg.Account, Agent: b.agentOf(to.Place), Key: b.groups.key(to.Place)}
	return channel.Turn{Chat: chat, ID: id, Route: to.encode()}
}

func (b *bot) describe(err error) string { return Describe(err, b.traits.Secrets...) }

// note logs a failure that nothing else can be done about.
func (b *bot) note(what string, err error) {
	if err != nil && b.ctx.Err() == nil {
		b.log.Warn(what, "error", b.describe(err))
	}
}

func (b *bot) backoff(err error, failures int) time.Duration {
	if named, _ := errors.AsType[Error](err); named.Wait > 0 {
		return named.Wait
	}
	return b.cfg.Second / 2 << min(failures, 6)
}

// retry repeats a call until it works, or never can.
func (b *bot) retry(ctx context.Context, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || refused(err) || CauseOf(err) == Rejected || ctx.Err() != nil {
			return err
		}
		if !Sleep(ctx, b.backoff(err, failures)) {
			return ctx.Err()
		}
	}
}
