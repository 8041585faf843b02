package tray

import (
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/tray/internal/plain"
)

// maxTrusted is high because a menu scrolls, and trust must be open to review.
const maxTrusted = 100

func languagesItem(l *Languages) item {
	if l == nil {
		return unusedSubmenu
	}
	var items []item
	for _, server := range l.Servers[:min(len(l.Servers), maxListed)] {
		items = append(items, item{
			key:   "server " + server.ID + " " + server.Project,
			label: joined(plain.Line(server.ID, 30)+" in "+folderName(server.Project), plain.Line(server.State, 20)),
			items: keyed("", []item{{label: "Stop", click: func() error { return l.Stop(server) }}}),
		})
	}
	items = append(items, moreItem(len(l.Servers)-maxListed, "linco-tray lsp status")...)
	for _, install := range l.Installs {
		items = append(items, item{key: "install " + install.ID, label: joined("Installing "+plain.Line(install.ID, 30), plain.Line(install.Progress, 30))})
	}
	if len(items) == 0 {
		items = []item{{key: "none", label: "None running"}}
	}
	return item{label: "Language servers", items: append(items, item{key: "trusted", label: "Trusted projects", items: trustedItems(l)})}
}

func trustedItems(l *Languages) (items []item) {
	if len(l.Trusted) == 0 {
		return []item{{key: "none", label: "None"}}
	}
	for _, folder := range slices.Sorted(slices.Values(l.Trusted))[:min(len(l.Trusted), maxTrusted)] {
		revoke := item{label: "Revoke trust", click: func() error { return l.Revoke(folder) }}
		items = append(items, item{key: "folder " + folder, label: folderName(folder), items: keyed("", append(paragraph(approval.FromHome(folder)), revoke))})
	}
	return append(items, moreItem(len(l.Trusted)-maxTrusted, "linco-tray trust")...)
}

func updatesItem(u *Updates) item {
	if u == nil {
		return unusedSubmenu
	}
	ifIdle := func(click func() error) func() error {
		if u.Busy {
			return nil
		}
		return click
	}
	label := "Updates"
	items := []item{{key: "version", label: "Version " + plain.Line(u.Current, 30)}, {key: "check", label: "Check now", click: ifIdle(u.Check)}}
	if u.Automatic != nil {
		automatic := toggle("Check for updates automatically", *u.Automatic)
		automatic.key = "automatic"
		items = append(items, automatic)
	}
	if version := plain.Line(u.Available, 30); version != "" {
		label += " · " + version + " is available"
		if u.Install != nil {
			items = append(items, item{key: "install " + u.Available, label: "Install " + version, click: ifIdle(func() error { return u.Install(u.Available) })})
		}
	}
	return item{label: label, items: append(items, keyed("status", paragraph(u.Status))...)}
}

func settingsItem(b Backend, s State) item {
	items := []item{toggle("Start at login", Switch{s.Autostart, b.SetAutostart}), toggle("Serve test page", Switch{s.PageServed, b.ServePage})}
	if s.TurnNotices != nil {
		items = append(items, toggle("Notify when a turn finishes", *s.TurnNotices))
	}
	if s.KeepAwake != nil {
		items = append(items, awakeItem(s.KeepAwake))
	}
	return item{label: "Settings", items: keyedByLabel(append(items, item{label: "Open logs", click: b.OpenLogs}))}
}

func awakeItem(k *KeepAwake) item {
	option := func(label string, when Awake) item {
		return item{label: label, checkbox: true, checked: when == k.When, click: func() error { return k.Set(when) }}
	}
	return item{label: "Keep awake", items: keyed("", []item{
		option("While a turn runs", AwakeWorking),
		option("On mains power while connected", AwakeConnected),
		option("Never", AwakeNever),
	})}
}
