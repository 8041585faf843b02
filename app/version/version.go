// Package version names this build.
package version

// Version is a semantic version without a leading v. A release sets it with
// -ldflags "-X linco-tray/app/version.Version=1.2.3".
var Version = "0.1.0-dev"
