package web

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/testkit/browser"
	"linco-tray/app/testkit/need"
)

// The stranger takes the port that the app has left, and at last passes everything on to the app's new one.
func TestAStrangerOnThePortGetsNoKeyFromAnOpenTab(t *testing.T) {
	r := newRig(t, nil, View{Name: "extra", Label: "Extra", Module: []byte("export default () => {}"), API: http.NotFoundHandler()})
	tab := browser.Start(t).Fresh(t).Open(r.server.URL(""))
	tab.See("#connection", "Connected")
	key, address := tab.Eval(`() => localStorage.getItem("key")`), r.server.current().address.String()
	need.Equal(t, len(key), 64)
	r.server.Stop()
	tab.See("#offline", "Not connected")

	var mu sync.Mutex
	var heard []string
	answer := http.NotFoundHandler()
	stranger := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		dump, _ := httputil.DumpRequest(req, true)
		heard = append(heard, string(dump))
		answer.ServeHTTP(w, req)
	}))
	stranger.Listener.Close()
	var err error
	stranger.Listener, err = net.Listen("tcp", address)
	need.Must(t, err)
	stranger.Start()
	defer stranger.Close()

	tab.Type("#text", "private words")
	tab.Press("Enter")
	tab.See("#banner", "did not answer")
	tab.Click("#banner-close", "")
	tab.Click("#views a", "Extra")
	tab.See("#banner", "did not answer")

	need.Must(t, r.server.Start("127.0.0.1", 0))
	app, _ := url.Parse(r.server.Address())
	mu.Lock()
	answer = &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		p.SetURL(app)
		p.Out.Header.Set("Origin", "http://"+app.Host)
	}}
	mu.Unlock()
	tab.See("#locked", "")

	mu.Lock()
	defer mu.Unlock()
	need.Has(t, strings.Join(heard, ""), "POST /prove ")
	for _, request := range heard {
		if strings.Contains(request, key) || !strings.HasPrefix(request, "POST /prove ") && !strings.Contains(request, "Sec-Fetch-Dest: image") {
			t.Errorf("the stranger heard:\n%s", request)
		}
	}
}
