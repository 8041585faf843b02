package web

import _ "embed"

// ConnectView is the module of "Connect a chat".
//
//go:embed static/connect.js
var ConnectView []byte
