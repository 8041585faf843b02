package accounts

import (
	"encoding/base64"
	"net/http"

	"rsc.io/qr"

	"linco-tray/app/awake"
	"linco-tray/app/control"
	"linco-tray/app/web"
	"linco-tray/tray"
)

// Offer adds the ways to an account: the menu's entry, its view of the page, and pairing from a terminal.
func (m *Manager) Offer(page *web.Server, openPage func(fragment string) error) {
	a := m.app
	a.Menu = append(a.Menu, func(s *tray.State) { s.Connect = func() error { return openPage("view=connect") } })
	control.HandlePerson(a.Control, CallPair, m.StartPairing)
	control.Handle(a.Control, CallAwaitPair, m.AwaitPairing)

	type named struct{ ID, Person string }
	api := http.NewServeMux()
	api.Handle("POST /list", web.JSON(func(*http.Request, struct{}) (any, error) {
		return map[string]any{"kinds": Kinds(), "accounts": m.List(), "pairing": m.OpenPairing()}, nil
	}))
	api.Handle("POST /save", web.JSON(func(r *http.Request, f Form) (any, error) { return m.Save(r.Context(), f) }))
	api.Handle("POST /remove", web.JSON(func(_ *http.Request, in named) (any, error) { return nil, m.Remove(in.ID) }))
	api.Handle("POST /pair", web.JSON(func(r *http.Request, in named) (any, error) { return m.StartPairing(r.Context(), in.ID) }))
	api.Handle("POST /await", web.JSON(func(r *http.Request, seen Pairing) (any, error) { return m.AwaitPairing(r.Context(), seen) }))
	api.Handle("POST /qr", web.JSON(qrCode))
	api.Handle("POST /cancel", web.JSON(func(*http.Request, struct{}) (any, error) {
		m.CancelPairing()
		return nil, nil
	}))
	api.Handle("POST /unpair", web.JSON(func(_ *http.Request, in named) (any, error) { return nil, m.Unpair(in.ID, in.Person) }))
	api.Handle("POST /awake", web.JSON(func(_ *http.Request, in struct{ On *bool }) (_ any, err error) {
		if in.On != nil && *in.On {
			err = awake.Choose(a, tray.AwakeConnected)
		} else if in.On != nil {
			err = awake.Choose(a, tray.AwakeWorking)
		}
		return a.Choices.KeepAwake() == tray.AwakeConnected, err
	}))
	page.AddView(web.View{Name: "connect", Label: "Connect a chat", Module: web.ConnectView, API: api})
}

// qrCode draws a link for a phone's camera, as an address that holds the picture.
func qrCode(_ *http.Request, in struct{ Link string }) (any, error) {
	code, err := qr.Encode(in.Link, qr.M)
	if err != nil {
		return nil, err
	}
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(code.PNG()), nil
}
