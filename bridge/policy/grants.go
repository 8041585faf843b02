package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
)

// grantsFile holds each project's hosts, folders and tools. It is read at every use, so that a withdrawal holds at once.
func (p *Policy) grantsFile() string { return filepath.Join(p.Own[0], "allowed.json") }

// AllGrants returns what is allowed, by each project's real path.
func (p *Policy) AllGrants() (map[string]approval.Grants, error) {
	if len(p.Own) == 0 {
		return nil, nil
	}
	var all map[string]approval.Grants
	data, err := safefile.ReadText(p.grantsFile())
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("Cannot read %s: %w. Fix or remove it on the computer.", p.grantsFile(), err)
	}
	return all, nil
}

// Grants returns what is allowed for a project. While the file cannot be read, nothing is.
func (p *Policy) Grants(project string) approval.Grants {
	all, _ := p.AllGrants()
	return all[paths.Real(project)]
}

// AllowHost lets a project's confined commands connect to a host.
func (p *Policy) AllowHost(project, host string, by approval.Origin) error {
	host = hostKey(host)
	if !approval.IsHost(host) {
		return fmt.Errorf("%q is not a host. Give a name such as registry.example.com, with a port if that is not 80 or 443.", approval.Shorten(host, 80))
	}
	if err := p.addHost(project, host); err != nil {
		return err
	}
	p.record(project, []string{host}, approval.AllowForProject, by)
	return nil
}

func (p *Policy) addHost(project, host string) error {
	return p.changeGrants(project, func(g *approval.Grants) error {
		g.Hosts = slices.Compact(slices.Sorted(slices.Values(append(g.Hosts, host))))
		return nil
	})
}

func (p *Policy) addTool(project, tool string) error {
	return p.changeGrants(project, func(g *approval.Grants) error {
		g.Tools = slices.Compact(slices.Sorted(slices.Values(append(g.Tools, tool))))
		return nil
	})
}

// WritableFolder returns the real path of a folder that may be allowed for a project, or says why it may not.
func (p *Policy) WritableFolder(project, folder string) (string, error) {
	real := paths.RealFrom(paths.Abs(folder, project, p.UserHome), project)
	if paths.Foreign(real, project) {
		return "", fmt.Errorf("%s is on another computer. Name a folder on this one.", real)
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return "", fmt.Errorf("There is no folder %s. Create it first.", real)
	}
	ours := slices.ContainsFunc(p.Own, func(own string) bool { return paths.Inside(own, real) || paths.Inside(real, own) })
	if ours || paths.Inside(p.UserHome, real) || danger.Path(real) != "" {
		return "", fmt.Errorf("%s holds your home folder, credentials or linco-tray's own files. Name a narrower folder.", real)
	}
	return real, nil
}

// AllowFolder lets a project's agents write in a folder in auto mode.
func (p *Policy) AllowFolder(project, folder string, by approval.Origin) error {
	real, err := p.WritableFolder(project, folder)
	if err != nil {
		return err
	}
	err = p.changeGrants(project, func(g *approval.Grants) error {
		g.Folders = slices.Compact(slices.Sorted(slices.Values(append(g.Folders, real))))
		return nil
	})
	if err == nil {
		p.record(project, []string{real}, approval.AllowForProject, by)
	}
	return err
}

// Withdraw takes back one of a project's hosts, folders or tools, or with "" all of them.
func (p *Policy) Withdraw(project, what string, by approval.Origin) error {
	folder := paths.RealFrom(paths.Abs(what, project, p.UserHome), project)
	var gone []string
	err := p.changeGrants(project, func(g *approval.Grants) error {
		before := g.Names()
		g.Hosts = slices.DeleteFunc(g.Hosts, func(h string) bool { return what == "" || strings.EqualFold(h, hostKey(what)) })
		g.Folders = slices.DeleteFunc(g.Folders, func(f string) bool { return what == "" || f == folder || f == what })
		g.Tools = slices.DeleteFunc(g.Tools, func(t string) bool { return what == "" || t == what })
		gone = slices.DeleteFunc(before, func(name string) bool { return slices.Contains(g.Names(), name) })
		if what != "" && len(gone) == 0 {
			return fmt.Errorf("%q is not allowed for this project, so nothing was changed.", approval.Shorten(what, 200))
		}
		return nil
	})
	if err == nil && len(gone) > 0 {
		p.record(project, gone, approval.Withdrawn, by)
	}
	return err
}

// hostKey is a host as grants hold it: in lower case, and without the usual ports.
func hostKey(host string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ":443"), ":80")
}

func (p *Policy) record(project string, names []string, verdict approval.Verdict, by approval.Origin) {
	if p.Audit != nil {
		p.Audit(approval.GrantRecord(project, names, verdict, by))
	}
}

func (p *Policy) changeGrants(project string, change func(*approval.Grants) error) error {
	lock, err := safefile.Lock(p.grantsFile() + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	saved, err := p.AllGrants()
	if err != nil {
		return err
	}
	project = paths.Real(project)
	grants := saved[project]
	if err := change(&grants); err != nil {
		return err
	}
	all := map[string]approval.Grants{}
	maps.Copy(all, saved)
	if all[project] = grants; len(grants.Names()) == 0 {
		delete(all, project)
	}
	data, err := json.MarshalIndent(all, "", "  ")
	if err == nil {
		err = safefile.WriteFile(p.grantsFile(), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("Cannot save what is allowed: %w. Check the computer's disk space and permissions.", err)
	}
	return nil
}
