package approval

// ForRemote returns the request as it may leave this computer.
func (r Request) ForRemote() Request {
	if r.Secret {
		if r.Command != "" {
			r.Paths = nil // they are words of the command
		}
		r.Command, r.Diff = "", ""
		r.Detail = "The rest is not shown here, because it could give away what " + r.SecretFiles + " holds. " +
			"Read it at the computer: in the tray, or with `linco-tray approvals`."
	}
	return r
}
