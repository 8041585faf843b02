package tools

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/policy"
)

// batch checks several files, or folders.
func batch(ctx context.Context, c *call) (any, error) {
	names := c.Paths
	if names == nil {
		names = []string{cmp.Or(c.FilePath, ".")}
	}
	if slices.ContainsFunc(c.Servers, func(id string) bool { return c.Policy.Route(id) == nil }) {
		return nil, fault.New(fault.InvalidInput, "No server has such an id. lsp_status lists them.")
	}
	routes := map[string][]*policy.Route{}
	found, err := disk.Search{Workspace: c.Workspace, Exclude: c.Policy.Exclude, Limit: cmp.Or(c.FileLimit, 100), Supported: func(path string) bool {
		routes[path], _ = c.Choose(ctx, path, catalog.Diagnostics, c.Servers...)
		return routes[path] != nil
	}}.Run(ctx, names)
	if err != nil {
		return nil, err
	}
	d := diagnosis{call: c}
	for _, path := range found.Files {
		d.add(path, routes[path])
	}
	d.run(ctx)
	findings, total, result := d.sum()

	checked, used := map[string]bool{}, map[string]bool{}
	for _, ch := range d.checks {
		if ch.err == nil {
			checked[ch.path], used[ch.route.ID] = true, true
		}
	}
	// An excluded folder is left out by design. Anything else that was left out may hold errors.
	rank := func(o disk.Omission) int {
		if o.Reason == "directory_excluded" {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(found.Omissions, func(a, b disk.Omission) int { return cmp.Compare(rank(a), rank(b)) })
	if len(checked) == 0 || found.Truncated || len(found.Omissions) > 0 && rank(found.Omissions[0]) == 0 {
		result["clean"] = false
	}
	omissions := append([]disk.Omission{}, first(found.Omissions, maxListed)...)
	for i := range omissions {
		omissions[i].Path = fault.Cut(omissions[i].Path, 160)
	}
	if len(omissions) < len(found.Omissions) {
		result["omissionsTotal"] = len(found.Omissions)
	}
	if result["failures"] == nil {
		result["failures"] = []failure{}
	}
	result["filesScanned"], result["filesChecked"], result["omissions"], result["total"] = found.Scanned, len(checked), omissions, total
	result["serversUsed"] = append([]string{}, slices.Sorted(maps.Keys(used))...)
	return fit(len(findings), func(n int) any {
		result["files"], result["truncated"] = c.view().byFile(findings[:n]), found.Truncated || n < total
		return result
	}), ctx.Err()
}

type fileFindings struct {
	Path    string            `json:"path"`
	Servers []*serverFindings `json:"servers"`
}

type serverFindings struct {
	ServerID    string    `json:"serverId"`
	Diagnostics []finding `json:"diagnostics"`
}

// byFile groups findings. A file without any is not listed.
func (v view) byFile(findings []finding) []*fileFindings {
	files := []*fileFindings{}
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.ServerID, b.ServerID))
	})
	var file *fileFindings
	var group *serverFindings
	for _, f := range sorted {
		if file == nil || file.Path != v.project.Name(f.path) {
			file, group = &fileFindings{Path: v.project.Name(f.path)}, nil
			files = append(files, file)
		}
		if group == nil || group.ServerID != f.ServerID {
			group = &serverFindings{ServerID: f.ServerID}
			file.Servers = append(file.Servers, group)
		}
		group.Diagnostics = append(group.Diagnostics, f)
	}
	return files
}
