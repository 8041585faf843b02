// Package gateway keeps an agent's own server running while chats need it. One that we did not start is left alone.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/event"
	"linco-tray/bridge/loopback"
)

const (
	startTimeout = 2 * time.Minute
	probeEvery   = 200 * time.Millisecond // only while it starts
	// linger spares a chat that restarts, or that has just listed the models, a second slow start.
	linger = time.Minute
)

// A probe's answers, besides nil for ready and any other error for unusable.
var (
	ErrAbsent   = errors.New("nothing listens")
	ErrStarting = errors.New("not ready yet")
)

// Server says how to find one gateway, and how to start it.
type Server struct {
	Program  stdio.Program
	Settings agent.Gateway
	URL      *url.URL
	Args     []string
	Env      []string
	Probe    func(context.Context) error
}

// Keeper counts the users of one gateway. The zero value is ready.
type Keeper struct {
	Linger time.Duration // 0 means a minute

	mu      sync.Mutex
	users   int
	started *stdio.Conn // nil unless we started it
	idle    *time.Timer
}

// Use returns once the gateway is ready, having started it if need be. Call release when done with it.
func (k *Keeper) Use(ctx context.Context, s Server, host agent.Host) (release func(), err error) {
	k.mu.Lock()
	k.users++
	k.mu.Unlock()
	release = sync.OnceFunc(k.release)
	if err := k.await(ctx, s, host); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (k *Keeper) await(ctx context.Context, s Server, host agent.Host) error {
	timeout := startTimeout
	if s.Settings.StartTimeoutMs > 0 {
		timeout = time.Duration(s.Settings.StartTimeoutMs) * time.Millisecond
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf(
		"%s's gateway was not ready after %v. Send your message again, or run `%s gateway run` on the computer to see why.", s.Program.Label, timeout, s.Program.Bin))
	defer cancel()
	var started *stdio.Conn
	var exited <-chan struct{}
	for {
		err := s.Probe(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, ErrAbsent) && started == nil:
			if started, err = k.start(ctx, s); err != nil {
				return err
			}
			exited = started.Done()
			host.Emit(event.Notice{Passing: true, Text: "Starting " + s.Program.Label + "'s gateway, which can take a minute."})
		case !errors.Is(err, ErrAbsent) && !errors.Is(err, ErrStarting):
			return err
		}
		select {
		case <-exited:
			return s.Program.OrTooOld(ctx, fmt.Errorf("%s's gateway did not start. Run `%s gateway run` on the computer to see why. %w", s.Program.Label, s.Program.Bin, started.Err()))
		case <-time.After(probeEvery):
		}
	}
}

// Installed is the check of a gateway whose probe failed. If it is only not up yet, that is the program's version.
func (s Server) Installed(ctx context.Context, probed error) (version string, err error) {
	if errors.Is(probed, ErrAbsent) {
		probed = s.startable()
	}
	if probed != nil && !errors.Is(probed, ErrStarting) {
		return "", probed
	}
	return s.Program.Version(ctx)
}

// startable says why we will not start the gateway, if we will not.
func (s Server) startable() error {
	if !s.Settings.AutoStart || !loopback.Is(s.URL.Hostname()) {
		return fmt.Errorf("%s's gateway does not answer at %s. Start it there with `%s gateway run`.", s.Program.Label, s.URL.Host, s.Program.Bin)
	}
	return nil
}

// start returns the process that another chat has just started, if there is one.
func (k *Keeper) start(ctx context.Context, s Server) (*stdio.Conn, error) {
	if err := s.startable(); err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.started != nil && k.started.Err() == nil {
		return k.started, nil
	}
	cmd, err := s.Program.Command(ctx, s.Args...)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, s.Env...)
	k.started, err = s.Program.Start(cmd, stdio.Handler{Line: func([]byte) {}})
	return k.started, err
}

func (k *Keeper) release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.users--; k.users > 0 || k.started == nil {
		return
	}
	if k.idle != nil {
		k.idle.Stop()
	}
	wait := k.Linger
	if wait == 0 {
		wait = linger
	}
	k.idle = time.AfterFunc(wait, func() {
		k.mu.Lock() // held while it stops, so that nobody takes a dying gateway for a ready one
		defer k.mu.Unlock()
		if k.users == 0 && k.started != nil {
			k.started.Close()
			k.started = nil
		}
	})
}

// Private refuses an address to which the key and the conversation would travel unencrypted.
func Private(label string, u *url.URL) error {
	if loopback.Is(u.Hostname()) || u.Scheme == "https" || u.Scheme == "wss" {
		return nil
	}
	return fmt.Errorf("%s's gatewayUrl would send its key to %s unencrypted. Use %ss://, or reach it through an SSH tunnel on this computer.", label, u.Hostname(), u.Scheme)
}

// Unreachable turns the error of a connection that could not be made into ErrAbsent.
func Unreachable(label string, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return ErrAbsent
	}
	return fmt.Errorf("%s's gateway could not be reached (%w). Check its gatewayUrl in config.json.", label, err)
}
