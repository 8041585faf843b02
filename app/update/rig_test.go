//go:build unix

package update

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"

	"aead.dev/minisign"
)

// faultyRegistry serves releases as an npm registry does, and whatever else a test puts in their place.
type faultyRegistry struct {
	Source
	private minisign.PrivateKey

	mu       sync.Mutex
	releases map[string]release
	latest   string
	requests int
}

type release struct {
	tarball   []byte
	integrity string
	url       string           // in place of the registry's own
	serve     http.HandlerFunc // in place of sending the tarball
}

func newRegistry(t *testing.T) *faultyRegistry {
	public, private, err := minisign.GenerateKey(rand.Reader)
	need.Must(t, err)
	r := &faultyRegistry{private: private, releases: map[string]release{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.Source = Source{Registry: server.URL + "/", Package: "@shop/tray", Key: public.String()}
	return r
}

func (r *faultyRegistry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	r.requests++
	versions := map[string]any{}
	for version, rel := range r.releases {
		if rel.url == "" {
			rel.url = r.Registry + "-/" + version
		}
		versions[version] = map[string]any{"dist": dist{rel.url, rel.integrity}}
	}
	list := map[string]any{"dist-tags": map[string]string{"latest": r.latest}, "versions": versions}
	rel, found := r.releases[strings.TrimPrefix(req.URL.Path, "/-/")]
	r.mu.Unlock()
	switch {
	case req.URL.EscapedPath() == "/@shop%2Ftray-"+Platform():
		_ = json.NewEncoder(w).Encode(list)
	case !found:
		http.NotFound(w, req)
	case rel.serve != nil:
		rel.serve(w, req)
	default:
		_, _ = w.Write(rel.tarball)
	}
}

func (r *faultyRegistry) asked() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// publish also makes the version the latest.
func (r *faultyRegistry) publish(version string, rel release) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releases[version], r.latest = rel, version
}

func (r *faultyRegistry) signed(version string, build []byte) release {
	return pack(build, sign(r.private, build, version+" "+Platform()))
}

func sign(key minisign.PrivateKey, build []byte, as string) []byte {
	reader := minisign.NewReader(bytes.NewReader(build))
	_, _ = io.Copy(io.Discard, reader)
	return reader.SignWithComments(key, "linco-tray "+as, "")
}

func pack(build, signature []byte) release {
	return tarball("package/package.json", "{}", "package/bin/linco-tray", string(build), "package/bin/linco-tray.minisig", string(signature))
}

// tarball takes names and contents in turn.
func tarball(entries ...string) release {
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(entries); i += 2 {
		_ = archive.WriteHeader(&tar.Header{Name: entries[i], Size: int64(len(entries[i+1])), Mode: 0o755})
		_, _ = io.WriteString(archive, entries[i+1])
	}
	archive.Close()
	zipped.Close()
	return hashed(out.Bytes())
}

func hashed(data []byte) release {
	sum := sha512.Sum512(data)
	return release{tarball: data, integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
}

func script(body string) []byte { return []byte("#!/bin/sh\n" + body + "\n") }

// passing is a build that says all that a trial wants to hear.
var passing = script("echo started; echo up; echo passed")

type fault struct {
	name    string
	release release
	reason  string
}

// faults are releases of a version that must never be installed.
func (r *faultyRegistry) faults(t *testing.T, version string) []fault {
	_, stranger, err := minisign.GenerateKey(rand.Reader)
	need.Must(t, err)
	good, as := r.signed(version, passing), version+" "+Platform()
	cut, wrongHash := good, good
	cut.serve = func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(good.tarball[:len(good.tarball)/2])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	wrongHash.integrity = hashed(nil).integrity
	return []fault{
		{"a cut-off download", cut, "was cut off"},
		{"a wrong hash", wrongHash, "integrity hash"},
		{"a wrong signature", pack(passing, sign(stranger, passing, as)), "release key"},
		{"a valid build for another version", r.signed("0.0.1", passing), `signed as "linco-tray 0.0.1`},
		{"a build that exits at start", r.signed(version, script("echo oh no >&2; exit 3")), "did not come up (exit status 3). Its errors are in update.log"},
	}
}

// onlyTheProgram fails if anything else is in the program's folder.
func onlyTheProgram(t *testing.T, path string) {
	t.Helper()
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the program's folder holds %v", entries)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	need.Must(t, err)
	return data
}
