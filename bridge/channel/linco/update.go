package linco

import (
	"os"

	"linco-tray/bridge/event"
)

func updateData(u event.Update) frame {
	f := frame{"action": "install", "currentVersion": u.Current, "latestVersion": u.Latest, "targetVersion": u.Target}
	if u.Needless {
		f["skipped"], f["reason"] = true, "same_version"
		return f
	}
	f["fromVersion"], f["runnerPid"], f["daemonAfterInstall"] = u.Current, os.Getpid(), true
	f["statusFile"], f["logFile"] = u.StatusFile, u.LogFile
	return f
}
