// Package matrix gives tests a real homeserver, Dendrite, and real clients: matrix-js-sdk with its Rust encryption, which
// Element Web runs on. Neither shares code with the adapter.
package matrix

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
)

const dendriteVersion = "0.13.8"

// Bot is the bot's account, and Password that of every account.
const (
	Bot      = "@shop_bot:localhost"
	Password = "correct horse battery staple"
)

// MaxFile is the largest file that the homeserver takes.
const MaxFile = 4 << 20

// Server is a homeserver on loopback that federates with nobody. It has the account Bot.
type Server struct {
	URL string
	t   testing.TB
}

// New is Start for a test, which it makes a slow one.
func New(t testing.TB) *Server {
	t.Helper()
	need.Slow(t)
	return Start(t)
}

// Start starts a homeserver. The first call builds it.
func Start(t testing.TB) *Server {
	t.Helper()
	program, dir := dendrite(t), t.TempDir()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	need.Must(t, err)
	address := free.Addr().String()
	need.Must(t, free.Close())

	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed)
	key := pem.EncodeToMemory(&pem.Block{Type: "MATRIX PRIVATE KEY", Headers: map[string]string{"Key-ID": "ed25519:test"}, Bytes: seed})
	need.Must(t, os.WriteFile(filepath.Join(dir, "key.pem"), key, 0o600))
	need.Must(t, os.WriteFile(filepath.Join(dir, "dendrite.yaml"), fmt.Appendf(nil, settings, MaxFile), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	need.Must(t, err)
	cmd := exec.Command(program, "-config", "dendrite.yaml", "-http-bind-address", address, "-really-enable-open-registration")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, pinned.Env(dir), log, log
	need.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Dendrite's log ends in:\n%s", text[max(0, len(text)-2000):])
		}
	})
	s := &Server{"http://" + address, t}
	need.Until(t, "Dendrite answers", func() bool {
		res, err := http.Get(s.URL + "/_matrix/client/versions")
		return err == nil && res.Body.Close() == nil
	})
	s.Register(Bot)
	return s
}

const settings = `version: 2
global:
  server_name: localhost
  private_key: key.pem
  disable_federation: true
  trusted_third_party_id_servers: []
  report_stats: {enabled: false}
  cache: {max_size_estimated: 16mb}
  jetstream: {storage_path: ./, in_memory: true}
client_api: {registration_disabled: false, guests_disabled: true, rate_limiting: {enabled: false}}
federation_api: {key_perspectives: [], database: {connection_string: "file:federation.db"}}
key_server: {database: {connection_string: "file:keys.db"}}
media_api: {base_path: ./media, max_file_size_bytes: %d, database: {connection_string: "file:media.db"}}
mscs: {database: {connection_string: "file:mscs.db"}}
relay_api: {database: {connection_string: "file:relay.db"}}
room_server: {database: {connection_string: "file:rooms.db"}}
sync_api: {database: {connection_string: "file:sync.db"}}
user_api: {bcrypt_cost: 4, account_database: {connection_string: "file:accounts.db"}}
logging: [{type: std, level: warn}]
`

// dendrite builds the program in its own module, with the dependencies that its authors pinned.
func dendrite(t testing.TB) string {
	program := need.Cache("dendrite-"+dendriteVersion, "dendrite")
	need.Must(t, os.MkdirAll(filepath.Dir(program), 0o700))
	lock := flock.New(program + ".lock")
	need.Must(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(program); err == nil {
		return program
	}
	run := func(dir string, args ...string) []byte {
		var problems bytes.Buffer
		cmd := exec.Command("go", args...)
		// SQLite compiles many times faster unoptimised.
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "GOTOOLCHAIN=local", "CGO_CFLAGS=-O0"), &problems
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("building Dendrite: %v\n%s%s", err, out, &problems)
		}
		return out
	}
	var module struct{ Dir string }
	need.Must(t, json.Unmarshal(run(t.TempDir(), "mod", "download", "-json", "github.com/matrix-org/dendrite@v"+dendriteVersion), &module))
	run(module.Dir, "build", "-o", program+".partial", "./cmd/dendrite")
	need.Must(t, os.Rename(program+".partial", program))
	return program
}

// Register makes an account, such as "@ann:localhost".
func (s *Server) Register(user string) {
	s.t.Helper()
	name, _, _ := strings.Cut(user[1:], ":")
	body := fmt.Sprintf(`{"username":%q,"password":%q,"inhibit_login":true,"auth":{"type":"m.login.dummy"}}`, name, Password)
	res, err := http.Post(s.URL+"/_matrix/client/v3/register", "application/json", strings.NewReader(body))
	need.Must(s.t, err)
	defer res.Body.Close()
	need.Equal(s.t, res.StatusCode, http.StatusOK, "registering "+user)
}
