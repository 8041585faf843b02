package tools

import (
	"context"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/install"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/project"
)

const statusTool = "lsp_status"

// Status is the state of a workspace. It holds no command, environment or absolute path.
type Status struct {
	Trusted             bool           `json:"trusted"`
	Network             string         `json:"network"`
	AutoInstall         bool           `json:"autoInstall"`
	PostEditDiagnostics bool           `json:"postEditDiagnostics"`
	Problem             string         `json:"problem,omitempty"`
	Action              string         `json:"action,omitempty"`
	Servers             []ServerStatus `json:"servers"`
	Total               int            `json:"total,omitempty"` // of servers, if the list was cut
}

// ServerStatus is the state of one server.
type ServerStatus struct {
	ID              string         `json:"id"`
	Enabled         bool           `json:"enabled"`
	Priority        int            `json:"priority"`
	Available       bool           `json:"available"`
	AutoInstall     bool           `json:"autoInstall"`
	Runnable        bool           `json:"runnable"`
	Admission       string         `json:"admission"` // "recipe", "candidate" or "manual"
	Roles           []catalog.Role `json:"roles"`
	Extensions      []string       `json:"extensions"`
	RouteConfigured bool           `json:"routeConfigured"`
	RecipePresent   bool           `json:"recipePresent"`
	Installable     bool           `json:"installable"`
	Runtime         string         `json:"runtime"` // "active" or "inactive"
}

// Network names a policy's network setting.
func Network(p *policy.Policy) string {
	if p.Offline {
		return "offline"
	}
	return "auto"
}

// Status describes the session's workspace. For an untrusted one it looks for no server.
func (s *Session) Status(ctx context.Context) (Status, error) {
	p, err := s.Gate.Inspect(s.Workspace, false)
	if fault.Is(err, fault.Untrusted) {
		status := settings(policy.Load(s.Gate.Home))
		status.Action = fault.Public(err).Hint
		return status, nil
	}
	if err != nil {
		return Status{}, err
	}
	status := settings(p.Policy)
	status.Trusted = true
	for i := range p.Policy.Routes {
		status.Servers = append(status.Servers, serverStatus(ctx, p, &p.Policy.Routes[i]))
	}
	return status, nil
}

func settings(p *policy.Policy) Status {
	return Status{Network: Network(p), AutoInstall: p.AutoInstall, PostEditDiagnostics: p.PostEdit, Problem: p.Problem, Servers: []ServerStatus{}}
}

func serverStatus(ctx context.Context, p *project.Project, r *policy.Route) ServerStatus {
	s := ServerStatus{
		ID: r.ID, Enabled: !r.Disabled, Priority: r.Priority, Roles: r.Roles, Extensions: r.Extensions,
		Available: p.Find(ctx, r).Err == nil, AutoInstall: r.AutoInstall && p.Policy.AutoInstall,
		RouteConfigured: len(r.Commands) > 0, RecipePresent: r.Recipe != "",
		Installable: p.Policy.WhyNoInstall(r, false) == "" && install.Supported(),
		Admission:   "candidate", Runtime: "inactive",
	}
	s.Runnable = s.Enabled && s.Available
	if r.Manual {
		s.Admission = "manual"
	} else if s.RecipePresent {
		s.Admission = "recipe"
	}
	if slices.ContainsFunc(p.Pool.Running(), func(live pool.Running) bool { return live.ID == r.ID && disk.Within(p.Workspace, live.Root) }) {
		s.Runtime = "active"
	}
	return s
}

func (s *Session) status(ctx context.Context) (any, error) {
	status, err := s.Status(ctx)
	return fit(len(status.Servers), func(n int) any {
		cut := status
		if cut.Servers = status.Servers[:n]; n < len(status.Servers) {
			cut.Total = len(status.Servers)
		}
		return cut
	}), err
}
