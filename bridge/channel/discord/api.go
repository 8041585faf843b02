package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/loopback"
)

const (
	// Discord's firewall blocks calls that do not name their program in this form.
	userAgent = "DiscordBot (linco-tray, 1)"
	// shortPause is how many seconds a call waits by itself for its rate limit.
	shortPause = 5
	everyRoute = ""
)

// Discord's error codes that matter here.
const (
	unknownMessage    = 10008
	tooManyNewChats   = 40003
	blockedByFirewall = 40333
	threadArchived    = 50083
)

var errToken = messenger.Rejection("Discord does not accept the bot's token. Press Reset Token on " + botPage + ", and connect the bot with the new one.")

// api makes the HTTP calls.
type api struct {
	*messenger.Client
	address, token string
	second         time.Duration
	privates       sync.Map // a private chat's channel, by its person

	mu     sync.Mutex
	paused map[string]time.Time // until when, by route
}

type object = map[string]any

func newAPI(login messenger.Login, second time.Duration) *api {
	return &api{Client: messenger.NewClient(nil), address: strings.TrimRight(login["apiUrl"], "/"), token: login["token"], second: second, paused: map[string]time.Time{}}
}

// mayFollow checks an address that the API gave. It must be encrypted, but an API on this computer leads nowhere else.
func (a *api) mayFollow(address string) error {
	base, _ := url.Parse(a.address)
	u, err := url.Parse(address)
	if err == nil && loopback.Is(base.Hostname()) == loopback.Is(u.Hostname()) && (loopback.Is(u.Hostname()) || u.Scheme == "https" || u.Scheme == "wss") {
		return nil
	}
	return messenger.Refusal("its API named an address that is not safe to use")
}

func (a *api) get(ctx context.Context, path string, result any) error {
	return messenger.Patiently(ctx, shortPause*a.second, func() error { return a.call(ctx, http.MethodGet, path, nil, result) })
}

// call sends a messenger.Request's body. That and the result may be nil.
func (a *api) call(ctx context.Context, method, path string, body, result any) error {
	// Discord counts the calls of one kind for each channel or server. Some kinds share a route here, which only errs on the safe side.
	parts := strings.Split(path, "/")
	route := method + strings.Join(parts[:min(3, len(parts))], "/")
	if wait := a.pauseOf(route); wait > shortPause*a.second {
		return messenger.Error{Cause: messenger.TooFast, Text: "the bot has made too many calls", Wait: wait}
	} else if wait > 0 && !messenger.Sleep(ctx, wait) {
		return ctx.Err()
	}
	header := http.Header{"Authorization": {"Bot " + a.token}, "User-Agent": {userAgent}}
	resp, err := a.Do(ctx, messenger.Request{Method: method, URL: a.address + "/v10" + path, Header: header, Body: body})
	if resp.Header.Get("X-RateLimit-Remaining") == "0" {
		a.pause(route, resp.Seconds("X-RateLimit-Reset-After"))
	}
	if resp.Status >= http.StatusMultipleChoices {
		return a.failure(route, resp)
	} else if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(resp.Body, result)
}

// failure names one of Discord's errors. An answer that is not its own JSON may be a proxy's, and so passes.
func (a *api) failure(route string, resp messenger.Response) error {
	var answer struct {
		Code       int
		Message    string
		RetryAfter float64 `json:"retry_after"`
		Global     bool
	}
	_ = json.Unmarshal(resp.Body, &answer)
	e := messenger.Error{Text: cmp.Or(answer.Message, fmt.Sprint("the server answered with status ", resp.Status))}
	switch status := resp.Status; {
	case status == http.StatusUnauthorized && !strings.Contains(route, "/webhooks/"):
		return errToken
	case status == http.StatusTooManyRequests, answer.Code == tooManyNewChats:
		if answer.Global {
			route = everyRoute
		}
		e.Cause, e.Wait = messenger.TooFast, a.pause(route, cmp.Or(answer.RetryAfter, resp.Seconds("Retry-After"), 1))
	// Nothing in an archived thread can be edited, but a new message opens it again.
	case answer.Code == unknownMessage, answer.Code == threadArchived:
		e.Cause = messenger.Gone
	case status == http.StatusRequestEntityTooLarge, status < http.StatusInternalServerError && answer.Code != 0 && answer.Code != blockedByFirewall:
		e.Cause = messenger.Refused
	}
	return e
}

func (a *api) pause(route string, seconds float64) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.paused, func(_ string, until time.Time) bool { return time.Now().After(until) })
	wait := time.Duration(seconds * float64(a.second))
	a.paused[route] = time.Now().Add(wait)
	return wait
}

func (a *api) pauseOf(route string) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return max(time.Until(a.paused[route]), time.Until(a.paused[everyRoute]))
}
