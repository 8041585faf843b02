// Package secure sets up TLS for the links to chat services.
//
// On Linux, Go parses each of the system's 150 or so authorities three times for the first handshake, and then keeps
// them all: two thirds of the time to connect, and over 1 MiB for good. Here only those that the server names are parsed.
// They are a subset of the system's, and crypto/x509 does the checking, so nothing is accepted that Go would refuse.
package secure

import (
	"bytes"
	"context"
	"crypto/fips140"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"runtime"
	"slices"
)

// Config is for one connection to host. It is nil where Go's own way is as quick, or checks more.
func Config(host string) *tls.Config {
	if runtime.GOOS != "linux" || fips140.Enabled() || host == "" {
		return nil
	}
	// They are read while the server answers. The connection keeps its Config, but a channel lets go of them.
	authorities := make(chan []*pem.Block, 1)
	go func() {
		defer close(authorities)
		authorities <- bundle()
	}()
	return &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: true, // crypto/tls's way to hand the check to VerifyConnection
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(host, state.PeerCertificates, <-authorities) },
	}
}

// Dial is for an http.Transport's DialTLSContext.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: Config(host)}).DialContext(ctx, network, address)
}

func verify(host string, chain []*x509.Certificate, authorities []*pem.Block) error {
	options := x509.VerifyOptions{DNSName: host, Roots: issuers(chain, authorities), Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(options); err == nil {
		return nil
	}
	options.Roots = nil // all of the system's: a private authority may be in a folder, and not in the bundle
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// issuers are the authorities that mention the name of one of the chain's issuers.
func issuers(chain []*x509.Certificate, authorities []*pem.Block) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, block := range authorities {
		if slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return bytes.Contains(block.Bytes, c.RawIssuer) }) {
			pool.AppendCertsFromPEM(pem.EncodeToMemory(block)) // which skips the kinds of block that Go skips
		}
	}
	return pool
}

// bundle reads the file of authorities that Go would. The order is Go's, and must stay so.
func bundle() (blocks []*pem.Block) {
	files := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		files = []string{file}
	}
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil {
			for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
				blocks = append(blocks, block)
			}
			break
		}
	}
	return blocks
}
