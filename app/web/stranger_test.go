package web

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/need"
)

// The stranger takes the port that the app has left, and at last passes everything on to the app's new one.
func TestAStrangerOnThePortGetsNoKeyFromAnOpenTab(t *testing.T) {
	r := newRig(t, nil, View{Name: "extra", Label: "Extra", Module: []byte("export default () => {}"), API: http.NotFoundHandler()})
	tab := browser.Start(t).Open(r.server.URL(""))
	tab.See("#connection", "Connected")
	key, address := tab.Eval(`() => localStorage.getItem("key")`), r.server.current().address.String()
	need.Equal(t, len(key), 64)
	r.server.Stop()
	tab.See("#offline", "Not connected")

	var mu sync.Mutex
	var heard []string
	// Were a redirect followed, the browser would cache the stranger's script, and run it in the app's next page.
	answer := http.RedirectHandler("/static/main.js", http.StatusSeeOther)
	stranger := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		dump, _ := httputil.DumpRequest(req, true)
		heard = append(heard, string(dump))
		w.Header().Set("Clear-Site-Data", `"cache"`)
		answer.ServeHTTP(w, req)
	}))
	stranger.Listener.Close()
	var err error
	stranger.Listener, err = net.Listen("tcp", address)
	need.Must(t, err)
	stranger.Start()
	defer stranger.Close()

	tab.Choose("#picker", filepath.Join(need.Root(), "go.mod")) // for the icon that it draws
	tab.Type("#text", "private words")
	tab.Press("Enter")
	tab.See("#banner", "did not answer")
	tab.Click("#banner-close", "")
	tab.Click("#views a", "Extra")
	tab.See("#view", "did not answer")
	need.Until(t, "the tab tries again", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return strings.Contains(strings.Join(heard, ""), "POST /prove ")
	})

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
	for _, request := range heard {
		if strings.Contains(request, key) || !strings.HasPrefix(request, "POST /prove ") {
			t.Errorf("the stranger heard:\n%s", request)
		}
	}
}
