package sandbox

func needsPrivilege(string) bool { return false }
