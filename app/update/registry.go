package update

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/loopback"

	"golang.org/x/mod/semver"
)

const (
	listPatience = 15 * time.Second
	// maxListBytes holds some ten thousand releases.
	maxListBytes = 16 << 20
	maxVersion   = 64
)

// Source says where releases are, and who signs them.
type Source struct {
	Registry string // an npm registry's address
	Package  string // the package that people install; each platform's has the platform added to this name
	Key      string // a minisign public key
}

// catalog is what the registry has for this platform.
type catalog struct {
	Tags struct {
		Latest string `json:"latest"`
	} `json:"dist-tags"`
	Versions map[string]struct {
		Dist dist `json:"dist"`
	} `json:"versions"`
}

type dist struct {
	Tarball   string `json:"tarball"`
	Integrity string `json:"integrity"`
}

// valid accepts x.y.z with an optional prerelease, and so nothing that means anything in a path or an address.
func valid(version string) bool {
	return len(version) <= maxVersion && semver.Canonical("v"+version) == "v"+version
}

func compare(a, b string) int { return semver.Compare("v"+a, "v"+b) }

func (s Source) catalog(ctx context.Context) (c catalog, err error) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	name := s.Package + "-" + Platform()
	body, err := get(ctx, strings.TrimRight(s.Registry, "/")+"/"+url.PathEscape(name), "application/vnd.npm.install-v1+json, application/json;q=0.8", maxListBytes)
	if err == nil {
		defer body.Close()
		err = json.NewDecoder(body).Decode(&c)
	}
	if err == nil && !valid(c.Tags.Latest) {
		err = errors.New("it names no latest version")
	}
	if err != nil {
		return c, fmt.Errorf("Cannot get the releases of %s from the registry: %w. Try again later.", name, err)
	}
	return c, nil
}

// newestFirst leaves out whatever is not a version.
func (c catalog) newestFirst() []string {
	versions := []string{}
	for version := range c.Versions {
		if valid(version) {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return compare(b, a) })
	return versions
}

// get returns a body that fails past the limit.
func get(ctx context.Context, address, accept string, limit int64) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its address is not a URL")
	}
	if req.URL.Scheme != "https" && (req.URL.Scheme != "http" || !loopback.Is(req.URL.Hostname())) {
		return nil, errors.New("its address must begin with https://")
	}
	req.Header.Set("Accept", accept)
	req.Close = true // an idle connection would keep a timer running
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 5 || next.URL.Scheme != "https" && (next.URL.Host != req.URL.Host || req.URL.Scheme == "https") {
			return errors.New("it redirects too often, or to an address without https")
		}
		return nil
	}}
	resp, err := client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which may hold a password
	}
	switch {
	case resp.StatusCode != http.StatusOK:
		err = fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	case resp.ContentLength > limit:
		err = fmt.Errorf("it is larger than %d MiB", limit>>20)
	default:
		return http.MaxBytesReader(nil, resp.Body, limit), nil
	}
	resp.Body.Close()
	return nil, err
}
