package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/loopback"
)

const (
	// Discord's firewall blocks calls that do not name their library in this form.
	userAgent   = "DiscordBot (https://github.com/bwmarrin/discordgo, " + discordgo.VERSION + ") linco-tray"
	maxResponse = 16 << 20
	// shortPause is how many seconds a call waits by itself for its rate limit.
	shortPause = 5
	everyRoute = ""
)

var errToken = messenger.Error{
	Cause: messenger.Rejected,
	Text:  "Discord does not accept the bot's token. Press Reset Token on " + botPage + ", and connect the bot with the new one.",
}

// api makes the HTTP calls.
type api struct {
	http           *http.Client
	address, token string
	second         time.Duration
	// clockAhead is how far this computer's clock is ahead of Discord's. It is never too little.
	clockAhead atomic.Int64

	mu     sync.Mutex
	paused map[string]time.Time // until when, by route
}

type object = map[string]any

func newAPI(login messenger.Login, second time.Duration) *api {
	return &api{http: messenger.NewHTTPClient(), address: strings.TrimRight(login["apiUrl"], "/"), token: login["token"], second: second, paused: map[string]time.Time{}}
}

func (a *api) Close() { a.http.CloseIdleConnections() }

// now is the time at Discord.
func (a *api) now() time.Time { return time.Now().Add(-time.Duration(a.clockAhead.Load())) }

// mayFollow checks an address that the API gave. It must be encrypted, but an API on this computer leads nowhere else.
func (a *api) mayFollow(address string) error {
	base, _ := url.Parse(a.address)
	u, err := url.Parse(address)
	if err == nil && loopback.Is(base.Hostname()) == loopback.Is(u.Hostname()) && (loopback.Is(u.Hostname()) || u.Scheme == "https" || u.Scheme == "wss") {
		return nil
	}
	return messenger.Error{Cause: messenger.Refused, Text: "its API named an address that is not safe to use"}
}

// get reads something, and sits out short pauses, since its caller may be far into a series of calls.
func (a *api) get(ctx context.Context, path string, result any) error {
	for tries := 1; ; tries++ {
		err := a.call(ctx, http.MethodGet, path, nil, result)
		if e, _ := errors.AsType[messenger.Error](err); e.Cause != messenger.TooFast || e.Wait > shortPause*a.second || tries == 5 {
			return err
		}
	}
}

// call sends JSON. The arguments and the result may be nil.
func (a *api) call(ctx context.Context, method, path string, args, result any) (err error) {
	ctx, cancel := context.WithTimeout(ctx, messenger.CallPatience)
	defer cancel()
	if args == nil {
		return a.request(ctx, method, path, "", nil, 0, result)
	}
	body, err := json.Marshal(args)
	if err != nil {
		return err
	}
	return a.request(ctx, method, path, "application/json", bytes.NewReader(body), int64(len(body)), result)
}

func (a *api) request(ctx context.Context, method, path, contentType string, body io.Reader, length int64, result any) error {
	// Discord counts the calls of one kind for each channel or server. Some kinds share a route here, which only errs on the safe side.
	parts := strings.Split(path, "/")
	route := method + strings.Join(parts[:min(3, len(parts))], "/")
	if wait := a.pauseOf(route); wait > shortPause*a.second {
		return messenger.Error{Cause: messenger.TooFast, Text: "the bot has made too many calls", Wait: wait}
	} else if wait > 0 && !messenger.Sleep(ctx, wait) {
		return ctx.Err()
	}
	req, err := http.NewRequestWithContext(ctx, method, a.address+"/v10"+path, body)
	if err != nil {
		return err
	}
	req.ContentLength, req.Header = length, http.Header{"Authorization": {"Bot " + a.token}, "User-Agent": {userAgent}}
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if now, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		a.clockAhead.Store(int64(time.Since(now)))
	}
	if resp.Header.Get("X-RateLimit-Remaining") == "0" {
		seconds, _ := strconv.ParseFloat(resp.Header.Get("X-RateLimit-Reset-After"), 64)
		a.pause(route, seconds)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return a.failure(route, resp, data)
	case result == nil:
		return nil
	case err != nil:
		return err
	}
	return json.Unmarshal(data, result)
}

// failure names one of Discord's errors. An answer that is not its own JSON may be a proxy's, and so passes.
func (a *api) failure(route string, resp *http.Response, data []byte) error {
	const blockedByFirewall = 40333
	var answer struct {
		Code       int
		Message    string
		RetryAfter float64 `json:"retry_after"`
		Global     bool
	}
	_ = json.Unmarshal(data, &answer)
	e := messenger.Error{Text: answer.Message}
	if e.Text == "" {
		e.Text = fmt.Sprint("the server answered ", resp.Status)
	}
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized && !strings.Contains(route, "/webhooks/"):
		return errToken
	case status == http.StatusTooManyRequests, answer.Code == discordgo.ErrCodeOpeningDirectMessagesTooFast:
		if answer.RetryAfter <= 0 {
			seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
			answer.RetryAfter = float64(max(seconds, 1))
		}
		if answer.Global {
			route = everyRoute
		}
		e.Cause, e.Wait = messenger.TooFast, a.pause(route, answer.RetryAfter)
	// Nothing in an archived thread can be edited, but a new message opens it again.
	case answer.Code == discordgo.ErrCodeUnknownMessage, answer.Code == discordgo.ErrCodePerformedOperationOnArchivedThread:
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
