package doctor

import "linco-tray/app/hooks"

// terminals checks the hooks that are installed.
func terminals(home string, agents []hooks.Agent) (checks []Check) {
	for _, a := range agents {
		check := Check{Name: a.Name + " hook", Result: OK, Detail: a.File()}
		switch s, err := a.Status(home); {
		case err != nil: // it may never have had our hook
			check.Result, check.Detail = Note, err.Error()
		case !s.Installed:
			continue
		case s.Problem != "":
			check.Result, check.Detail = Failed, s.Problem
		case s.Note != "":
			check.Result, check.Detail = Note, s.Note
		}
		checks = append(checks, check)
	}
	return checks
}
