//go:build unix

package update

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

func newUpdater(t *testing.T, r *faultyRegistry) Updater {
	path, home := filepath.Join(t.TempDir(), "linco-tray"), t.TempDir()
	need.Must(t, os.WriteFile(path, []byte("old"), 0o755))
	return Updater{Copy: Copy{Path: path, Version: "1.0.0", Kind: Archive, Source: r.Source}, Home: home, LogDir: home}
}

func installLatest(t *testing.T, u Updater) error {
	up, err := u.Choose(t.Context(), Request{Action: Install})
	need.Must(t, err)
	if err := up.Fetch(t.Context()); err != nil {
		return err
	}
	return up.Replace(t.Context())
}

func TestOnlyASignedBuildThatComesUpIsInstalled(t *testing.T) {
	r := newRegistry(t)
	as := "2.0.0 " + Platform()
	good, signature := r.signed("2.0.0", passing), sign(r.private, passing, as)
	with := func(edit func(*release)) release {
		changed := good
		edit(&changed)
		return changed
	}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") }))
	defer other.Close()
	relabelled := bytes.Replace(sign(r.private, passing, "0.0.1 "+Platform()), []byte("0.0.1"), []byte("2.0.0"), 1)
	ran := filepath.Join(t.TempDir(), "ran")
	unsigned := script("touch " + ran)

	for _, f := range append(r.faults(t, "2.0.0"), []fault{
		{"no hash", with(func(r *release) { r.integrity = "" }), "integrity hash"},
		{"no signature", tarball("package/bin/linco-tray", string(unsigned)), "lacks the program or its signature"},
		{"an empty signature", pack(unsigned, nil), "release key"},
		{"another program's signature", pack(unsigned, signature), "release key"},
		{"an edited comment", pack(passing, relabelled), "release key"},
		{"another platform", pack(passing, sign(r.private, passing, "2.0.0 plan9-x64")), "plan9-x64"},
		{"a second program before the signed one", tarball("package/bin/linco-tray", string(unsigned),
			"package/bin/linco-tray", string(passing), "package/bin/linco-tray.minisig", string(signature)), "release key"},
		{"a name that leaves the folder", tarball("../linco-tray", "x", "package/../../x", "x"), "lacks the program"},
		{"no archive", hashed([]byte("<html>Sign in to the Wi-Fi</html>")), "cannot be unpacked"},
		{"another host", with(func(r *release) { r.url = other.URL }), "another host"},
		{"a redirect without https", with(func(r *release) { r.serve = http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP }), "without https"},
		{"a missing file", with(func(r *release) { r.serve = http.NotFound }), "404 Not Found"},
		{"an endless download", with(func(r *release) {
			r.serve = func(w http.ResponseWriter, _ *http.Request) {
				for block, err := make([]byte, 1<<20), error(nil); err == nil; {
					_, err = w.Write(block)
				}
			}
		}), "larger than 100 MiB"},
		{"a build that cannot be run", r.signed("2.0.0", []byte("junk")), "exec format error"},
		{"a build that exits quietly", r.signed("2.0.0", script("exit 0")), "did not come up (exit status 0)"},
		{"a build that crashes once up", r.signed("2.0.0", script("echo started; echo up; kill -9 $$")), "signal: killed"},
		{"a build that hangs", r.signed("2.0.0", script("exec sleep 100")), "did not come up within"},
		{"a build that cannot connect", r.signed("2.0.0", script("echo started; read stop; echo stopped")), "did not connect within"},
	}...) {
		t.Run(f.name, func(t *testing.T) {
			u := newUpdater(t, r)
			if strings.Contains(f.reason, "within") {
				u.Patience = time.Second
			}
			r.publish("2.0.0", f.release)
			if err := installLatest(t, u); err == nil || !strings.Contains(err.Error(), f.reason) {
				t.Errorf("got %v, want %q", err, f.reason)
			}
			if s, _ := u.Status(); s.State != Failed || !strings.Contains(s.Error, f.reason) {
				t.Errorf("the record is %+v", s)
			}
			if _, err := os.Stat(ran); err == nil || string(read(t, u.Path)) != "old" {
				t.Error("the build was run or installed")
			}
			onlyTheProgram(t, u.Path)
		})
	}

	u := newUpdater(t, r)
	r.publish("2.0.0", good)
	need.Must(t, installLatest(t, u))
	if !bytes.Equal(read(t, u.Path), passing) {
		t.Error("the good build was not installed")
	}
	onlyTheProgram(t, u.Path)
}

func TestLatestNeverGoesBack(t *testing.T) {
	r := newRegistry(t)
	u := newUpdater(t, r)
	for _, version := range []string{"1.0.0", "1.10.0-rc.1", "1.9.0", "../../etc", "0.9.0"} {
		r.publish(version, release{})
	}
	for _, c := range []struct {
		request Request
		want    string
	}{
		{Request{}, "1.0.0 true false"},
		{Request{Force: true}, "1.0.0 false false"},
		{Request{Version: "0.9.0"}, "0.9.0 false true"},
		{Request{Version: "1.9.0"}, "1.9.0 false false"},
	} {
		up, err := u.Choose(t.Context(), c.request)
		need.Must(t, err)
		if got := fmt.Sprint(up.Target, " ", up.Needless(), up.Downgrade()); got != c.want {
			t.Errorf("%+v gives %s, want %s", c.request, got, c.want)
		}
	}
	for _, version := range []string{"7.0.0", "../../etc"} {
		if _, err := u.Choose(t.Context(), Request{Version: version}); err == nil {
			t.Errorf("%s was chosen", version)
		}
	}
	a, err := u.Look(t.Context(), Request{Action: List, Limit: 3}, "/update")
	need.Must(t, err)
	if a.Newer != "" || a.Data["totalVersions"] != 4 || !slices.Equal(a.Data["versions"].([]string), []string{"1.10.0-rc.1", "1.9.0", "1.0.0"}) {
		t.Errorf("the list is %+v", a)
	}
}

func TestCopiesThatDecline(t *testing.T) {
	prefix := t.TempDir()
	need.Must(t, os.MkdirAll(filepath.Join(prefix, "share", "linco-tray"), 0o700))
	need.Must(t, os.WriteFile(filepath.Join(prefix, "share", "linco-tray", "system-package"), nil, 0o600))
	whole := Source{"registry", "package", "key"}
	for _, c := range []struct {
		path             string
		release, allowed bool
		source           Source
		want             string
	}{
		{prefix + "/bin/linco-tray", true, false, whole, "package manager"},
		{prefix + "/bin/linco-tray", false, true, whole, "package manager"},
		{"/Applications/Linco Tray.app/Contents/MacOS/linco-tray", true, false, whole, "Download the newer app"},
		{"/src/bin/linco-tray", false, false, whole, "make install"},
		{"/src/bin/linco-tray", false, true, Source{"registry", "package", ""}, "LINCO_UPDATE_PUBLIC_KEY"},
		{"/src/bin/linco-tray", false, true, whole, "<nil>"},
		{"/lib/node_modules/x/bin/linco-tray", true, false, whole, "<nil>"},
		{"/lib/node_modules/x/Linco Tray.app/Contents/MacOS/linco-tray", true, false, whole, "<nil>"},
	} {
		err := Copy{Path: c.path, Kind: kindOf(c.path, c.release), Allowed: c.allowed, Source: c.source}.Declines()
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v declines with %v", c, err)
		}
	}
}

func TestNothingReplacesTheKeyOfARelease(t *testing.T) {
	t.Setenv("LINCO_ALLOW_SOURCE_SELF_UPDATE", "1")
	t.Setenv("LINCO_UPDATE_PACKAGE", "other")
	t.Setenv("LINCO_UPDATE_PUBLIC_KEY", "other")
	t.Setenv("LINCO_UPDATE_REGISTRY", "mirror")
	registry, packageName, publicKey = "registry", "package", "key"
	defer func() { registry, packageName, publicKey = "", "", "" }()
	if got := Running().Source; got != (Source{"mirror", "package", "key"}) {
		t.Errorf("the source is %+v", got)
	}
}

func TestAnInterruptedUpdateIsToldOnce(t *testing.T) {
	u := newUpdater(t, newRegistry(t))
	for _, c := range []struct {
		reached State
		target  string
		want    State
	}{
		{Downloading, "2.0.0", Failed}, {Waiting, "2.0.0", Failed}, {Trying, "2.0.0", Failed},
		{Swapping, "2.0.0", Failed}, {Swapping, u.Version, Succeeded},
	} {
		need.Must(t, u.save(Status{State: c.reached, Target: c.target}))
		need.Must(t, os.Mkdir(filepath.Join(filepath.Dir(u.Path), u.stagePrefix()+"1"), 0o700))
		var told []State
		for range 2 {
			need.Must(t, u.Conclude(func(s Status) { told = append(told, s.State) }))
		}
		if !slices.Equal(told, []State{c.want}) {
			t.Errorf("after %+v the person hears %v", c, told)
		}
		onlyTheProgram(t, u.Path)
	}
}
