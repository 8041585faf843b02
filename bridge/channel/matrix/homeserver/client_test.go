package homeserver

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel/messenger"
)

func serve(t *testing.T, handle http.HandlerFunc) *Client {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return New(server.URL, "@bot:a", "token")
}

func TestFailuresAreNamed(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   messenger.Cause
	}{
		{429, `{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":2000}`, messenger.TooFast},
		{401, `{"errcode":"M_UNKNOWN_TOKEN"}`, messenger.Rejected},
		{403, `{"errcode":"M_FORBIDDEN"}`, messenger.Refused},
		{413, `<html>`, messenger.Refused},
		{403, `<html>`, 0},
		{500, `{"errcode":"M_UNKNOWN"}`, 0},
		{200, `<html>`, 0},
	} {
		err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}).Call(t.Context(), http.MethodGet, "/", nil, nil)
		need.Equal(t, err != nil && messenger.CauseOf(err) == c.want, true, fmt.Sprint(c, err))
		if named, _ := errors.AsType[messenger.Error](err); c.want == messenger.TooFast {
			need.Equal(t, named.Wait, 7*time.Second)
		}
	}
}

func TestAFileWithoutEncryptionIsNotFetched(t *testing.T) {
	c := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("it was fetched") })
	for _, id := range []string{"", `{"url":"mxc://a/b"}`, `{"url":"mxc://a/b","v":"v2","key":{"alg":"A256CTR","k":"short"}}`} {
		_, err := c.Download(t.Context(), messenger.File{ID: id}, io.Discard, 1)
		need.Fails(t, err, "not encrypted")
	}
}
