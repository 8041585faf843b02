package secure

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"linco-tray/app/testkit/need"
)

type holder struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issue makes a certificate, which signs itself if there is no parent.
func issue(t *testing.T, name string, parent *holder, change func(*x509.Certificate)) *holder {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	need.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, IsCA: true,
	}
	if change != nil {
		change(template)
	}
	if parent == nil {
		parent = &holder{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)
	need.Must(t, err)
	cert, err := x509.ParseCertificate(der)
	need.Must(t, err)
	return &holder{cert, key}
}

func (h *holder) pem(kind string) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: h.Raw})
}

func serve(t *testing.T, chain ...*holder) string {
	certificate := tls.Certificate{PrivateKey: chain[0].key}
	for _, h := range chain {
		certificate.Certificate = append(certificate.Certificate, h.Raw)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	need.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.(*tls.Conn).Handshake()
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func accepted(t *testing.T, conn net.Conn, err error) bool {
	t.Helper()
	if err == nil {
		conn.Close()
		return true
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Fatalf("the refusal does not blame the certificate: %v", err)
	}
	return false
}

// Go reads the system's authorities once in a process, so this is the package's only test.
func TestAServerIsTrustedExactlyWhenGoTrustsIt(t *testing.T) {
	expire := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }
	public, private, other := issue(t, "public", nil, nil), issue(t, "private", nil, nil), issue(t, "other", nil, nil)
	expired, mislabelled := issue(t, "expired", nil, expire), issue(t, "mislabelled", nil, nil)
	limited := issue(t, "limited", nil, func(c *x509.Certificate) {
		_, everywhere, _ := net.ParseCIDR("0.0.0.0/0")
		c.PermittedDNSDomains, c.ExcludedIPRanges = []string{"other.test"}, []*net.IPNet{everywhere}
	})
	file, folder := filepath.Join(t.TempDir(), "bundle.pem"), t.TempDir()
	const plain = "CERTIFICATE"
	need.Must(t, os.WriteFile(file, slices.Concat(other.pem(plain), expired.pem(plain), limited.pem(plain), mislabelled.pem("TRUSTED CERTIFICATE"), public.pem(plain)), 0o600))
	need.Must(t, os.WriteFile(filepath.Join(folder, "private.pem"), private.pem(plain), 0o600))
	t.Setenv("SSL_CERT_FILE", file)
	t.Setenv("SSL_CERT_DIR", folder)

	server := func(parent *holder, change func(*x509.Certificate)) *holder {
		return issue(t, "server", parent, func(c *x509.Certificate) {
			c.IsCA, c.DNSNames, c.IPAddresses = false, []string{"chat.test"}, []net.IP{net.IPv4(127, 0, 0, 1)}
			if change != nil {
				change(c)
			}
		})
	}
	middle, stranger, impostor := issue(t, "middle", public, nil), issue(t, "stranger", nil, nil), issue(t, "public", nil, nil)
	noAuthority := issue(t, "no authority", public, func(c *x509.Certificate) { c.IsCA = false })
	for name, c := range map[string]struct {
		chain   []*holder
		trusted bool
	}{
		"from the bundle":            {[]*holder{server(public, nil)}, true},
		"through an intermediate":    {[]*holder{server(middle, nil), middle}, true},
		"from the folder":            {[]*holder{server(private, nil)}, true},
		"without its intermediate":   {[]*holder{server(middle, nil)}, false},
		"self-signed":                {[]*holder{server(nil, nil)}, false},
		"with its own authority":     {[]*holder{server(stranger, nil), stranger}, false},
		"from a namesake":            {[]*holder{server(impostor, nil), impostor}, false},
		"beside a trusted one":       {[]*holder{server(stranger, nil), server(public, nil)}, false},
		"from another server":        {[]*holder{server(noAuthority, nil), noAuthority}, false},
		"from an expired authority":  {[]*holder{server(expired, nil)}, false},
		"outside the issuer's names": {[]*holder{server(limited, nil)}, false},
		"from a block that Go skips": {[]*holder{server(mislabelled, nil)}, false},
		"expired":                    {[]*holder{server(public, expire)}, false},
		"for a client":               {[]*holder{server(public, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} })}, false},
		"for another host": {[]*holder{server(public, func(c *x509.Certificate) {
			c.DNSNames, c.IPAddresses = []string{"other.test"}, []net.IP{net.IPv4(127, 0, 0, 2)}
		})}, false},
	} {
		t.Run(name, func(t *testing.T) {
			address := serve(t, c.chain...)
			for _, host := range []string{"chat.test", "127.0.0.1"} {
				for who, config := range map[string]*tls.Config{"we": Config(host), "Go": {ServerName: host}} {
					conn, err := tls.Dial("tcp", address, config)
					need.Equal(t, accepted(t, conn, err), c.trusted, who+" for "+host)
				}
			}
			conn, err := Dial(t.Context(), "tcp", address)
			need.Equal(t, accepted(t, conn, err), c.trusted, "Dial")
		})
	}

	t.Run("only the named authority is parsed", func(t *testing.T) {
		want := x509.NewCertPool()
		want.AddCert(public.Certificate)
		need.Equal(t, issuers([]*x509.Certificate{server(middle, nil).Certificate, middle.Certificate}, bundle()).Equal(want), true)
	})
	t.Run("no host leaves the check to Go", func(t *testing.T) { need.Equal(t, Config("") == nil, true) })
}
