package web

import _ "embed"

// The modules of the views that other packages add.
var (
	//go:embed static/connect.js
	ConnectView []byte
	//go:embed static/changes.js
	ChangesView []byte
)
