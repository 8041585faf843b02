package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/loopback"

	"github.com/go-telegram/bot/models"
)

// DefaultURL is Telegram's own Bot API server.
const DefaultURL = "https://api.telegram.org"

const (
	// callPatience bounds a call that carries no file.
	callPatience = 15 * time.Second
	// filePatience lets the largest file through at under 100 kB/s.
	filePatience = 10 * time.Minute
	maxResponse  = 16 << 20 // 100 updates at their largest
)

var tokenShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?:bot)?(\d{5,18}:[\w-]{30,})`) })

// FindToken returns the bot token in a text, such as BotFather's whole message, or nothing.
func FindToken(text string) string {
	if match := tokenShape().FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// CheckURL says why a Bot API server's address may not be sent the token.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(address, "?#") {
		return errors.New("The Bot API's address must look like https://host.")
	}
	if u.Scheme == "http" && !loopback.Is(u.Hostname()) {
		return errors.New("An http:// address sends the token unencrypted, so it must be on this computer. Use https://.")
	}
	return nil
}

// Check asks Telegram whose token this is, and returns the bot's username. It does not disturb a running bot.
func Check(ctx context.Context, address, token string) (string, error) {
	if err := CheckURL(address); err != nil {
		return "", err
	}
	a := newAPI(address, token)
	defer a.http.CloseIdleConnections()
	name, err := a.username(ctx)
	if err != nil {
		return "", errors.New(a.explain(err))
	}
	return name, nil
}

// api makes the calls, with the library's types but not its client. That confirms an update before it has been
// handled, so a crash would lose it; holds an upload whole in memory; and would add a megabyte to every user's program.
// Any error from here may hold the token: it leaves the package only through describe.
type api struct {
	http           *http.Client
	address, token string
	id             int64 // the bot's, which is the token's public half and stays when the token is replaced
}

// params are a call's arguments.
type params = map[string]any

func newAPI(address, token string) *api {
	// With HTTP/1 a call that times out takes its dead connection with it.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: new(http.Protocols), IdleConnTimeout: time.Minute}
	transport.Protocols.SetHTTP1(true)
	// A redirect would pass the token on, as the Referer.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	public, _, _ := strings.Cut(token, ":")
	id, _ := strconv.ParseInt(public, 10, 64) // FindToken has vouched for it
	return &api{http: client, address: strings.TrimRight(address, "/"), token: token, id: id}
}

// describe words an error without the token.
func (a *api) describe(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	_, secret, _ := strings.Cut(a.token, ":")
	return fmt.Sprintf("%.300s", strings.ReplaceAll(err.Error(), secret, "[token]"))
}

// explain words why the bot cannot connect, with the next step.
func (a *api) explain(err error) string {
	switch {
	case badToken(err):
		return "Telegram does not accept the bot's token. Get the current one from @BotFather, and connect the bot with that."
	case errors.Is(err, errConflict) && strings.Contains(err.Error(), "ebhook"):
		return "The bot has a webhook, so another service gets its messages. Delete the webhook, or make a new bot for this computer."
	case errors.Is(err, errConflict):
		return "Another program is reading this bot's messages. Stop it, or make a new bot for this computer."
	}
	return "Cannot reach Telegram: " + a.describe(err) + ". Check the network."
}

// Telegram's refusals, by their status.
var (
	errBadRequest   = errors.New("bad request")
	errUnauthorized = errors.New("unauthorized")
	errForbidden    = errors.New("forbidden")
	errNotFound     = errors.New("not found")
	errConflict     = errors.New("conflict")
)

type floodError struct {
	text       string
	retryAfter int // seconds
}

func (e floodError) Error() string { return e.text }

func badToken(err error) bool {
	return errors.Is(err, errUnauthorized) || errors.Is(err, errNotFound)
}

// refused reports whether the same call would fail again.
func refused(err error) bool {
	return errors.Is(err, errBadRequest) || errors.Is(err, errForbidden) || errors.Is(err, errOverheard)
}

// call makes a call that Telegram answers at once. The result may be nil.
func (a *api) call(ctx context.Context, method string, args params, result any) error {
	return a.callWithin(ctx, callPatience, method, args, result)
}

func (a *api) callWithin(ctx context.Context, patience time.Duration, method string, args params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, err := json.Marshal(args)
	if err != nil {
		return err
	}
	return a.post(ctx, method, "application/json", bytes.NewReader(body), int64(len(body)), result)
}

func (a *api) username(ctx context.Context) (string, error) {
	var me models.User
	err := a.call(ctx, "getMe", params{}, &me)
	if err == nil && me.Username == "" {
		err = errors.New("the server did not name the bot")
	}
	return me.Username, err
}

// updates confirms those before offset and returns the rest, after waiting up to some seconds for one.
func (a *api) updates(ctx context.Context, offset int64, wait int) (updates []update, err error) {
	args := params{"offset": offset, "timeout": wait, "allowed_updates": []string{models.AllowedUpdateMessage, models.AllowedUpdateCallbackQuery}}
	err = a.callWithin(ctx, time.Duration(wait)*time.Second+callPatience, "getUpdates", args, &updates)
	return updates, err
}

// upload streams a document.
func (a *api) upload(ctx context.Context, to route, name string, content io.ReaderAt, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, filePatience)
	defer cancel()
	var frame bytes.Buffer // which cannot fail
	form := multipart.NewWriter(&frame)
	_ = form.WriteField("chat_id", strconv.FormatInt(to.Chat, 10))
	if to.Topic != 0 {
		_ = form.WriteField("message_thread_id", strconv.Itoa(to.Topic))
	}
	_ = form.WriteField("disable_content_type_detection", "true")
	_, _ = form.CreateFormFile("document", name)
	head := frame.Len()
	_ = form.Close()
	file := &exactReader{r: io.NewSectionReader(content, 0, size), left: size}
	body := io.MultiReader(bytes.NewReader(frame.Bytes()[:head]), file, bytes.NewReader(frame.Bytes()[head:]))
	return a.post(ctx, "sendDocument", form.FormDataContentType(), body, int64(frame.Len())+size, nil)
}

// exactReader makes a file that has shrunk or cannot be read a refusal, which is not tried again.
type exactReader struct {
	r    io.Reader
	left int64
}

func (e *exactReader) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	if e.left -= int64(n); err != nil && e.left > 0 {
		err = fmt.Errorf("%w, the file could not be read to its end", errBadRequest)
	}
	return n, err
}

func (a *api) post(ctx context.Context, method, contentType string, body io.Reader, length int64, result any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.address+"/bot"+a.token+"/"+method, body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", contentType)
	req.ContentLength = length
	resp, err := a.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer := struct {
		OK          bool
		Result      json.RawMessage
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}{Description: resp.Status}
	err = json.NewDecoder(io.LimitReader(resp.Body, maxResponse)).Decode(&answer)
	switch code := resp.StatusCode; {
	case code == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w, %s", errBadRequest, answer.Description)
	case err != nil: // not Telegram's own answer, but perhaps a proxy's
		return fmt.Errorf("an answer with status %d could not be read: %w", code, err)
	case answer.OK:
		// The call has happened, so a field of an unexpected shape must not have it repeated. The other fields are still read.
		if result != nil {
			_ = json.Unmarshal(answer.Result, result)
		}
		return nil
	case code == http.StatusTooManyRequests:
		return floodError{answer.Description, answer.Parameters.RetryAfter}
	}
	if kind := map[int]error{
		http.StatusBadRequest: errBadRequest, http.StatusUnauthorized: errUnauthorized, http.StatusForbidden: errForbidden,
		http.StatusNotFound: errNotFound, http.StatusConflict: errConflict,
	}[resp.StatusCode]; kind != nil {
		return fmt.Errorf("%w, %s", kind, answer.Description)
	}
	return errors.New(answer.Description)
}

// download copies at most limit bytes of a file.
func (a *api) download(ctx context.Context, id string, to io.Writer, limit int64) (int64, error) {
	var file models.File
	// Telegram fetches the file before it answers.
	if err := a.callWithin(ctx, time.Minute, "getFile", params{"file_id": id}, &file); err != nil {
		return 0, err
	}
	// The chat's later messages wait for this one, so a stalled download is given up long before a slow one.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stall := time.AfterFunc(callPatience, cancel)
	defer stall.Stop()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.address+"/file/bot"+a.token+"/"+file.FilePath, nil)
	if err != nil {
		return 0, err
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, errors.New(resp.Status)
	}
	return io.Copy(io.MultiWriter(to, watchdog{stall}), io.LimitReader(resp.Body, limit))
}

type watchdog struct{ *time.Timer }

func (w watchdog) Write(p []byte) (int, error) {
	w.Reset(callPatience)
	return len(p), nil
}
