package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"aead.dev/minisign"
)

type signer struct{ key minisign.PrivateKey }

func openSigner(path, password string) (*signer, error) {
	var s signer
	text, err := os.ReadFile(path)
	switch text = bytes.TrimSpace(text); {
	case err != nil:
	case minisign.IsEncrypted(text):
		s.key, err = minisign.DecryptKey(password, text)
	default:
		err = s.key.UnmarshalText(text)
	}
	if err != nil {
		return nil, fmt.Errorf("Cannot read SIGNING_KEY: %w. If it has a password, set MINISIGN_PASSWORD.", err)
	}
	return &s, nil
}

// trusted returns the public key to build in: the given one, or else the signer's own.
func (s *signer) trusted(given string) (string, error) {
	key := s.key.Public().(minisign.PublicKey)
	if given != "" && key.UnmarshalText([]byte(given)) != nil {
		return "", errors.New("PUBLIC_KEY is not a minisign public key.")
	}
	return key.String(), nil
}

// sign covers the data and what it is, so that it cannot be passed off as another version or platform.
func (s *signer) sign(data []byte, version, what string) []byte {
	reader := minisign.NewReader(bytes.NewReader(data))
	_, _ = io.Copy(io.Discard, reader) // memory does not fail
	return reader.SignWithComments(s.key, name+" "+version+" "+what, "signature of a "+name+" release")
}

// checksums lists the downloads as sha256sum does, and signs the list.
func (r *release) checksums() error {
	files, err := fs.Glob(os.DirFS(r.out), name+"*")
	if err != nil {
		return err
	}
	var list []byte
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(r.out, file))
		if err != nil {
			return err
		}
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(data), file)
	}
	path := filepath.Join(r.out, "checksums.txt")
	if err := os.WriteFile(path, list, 0o644); err != nil || r.signer == nil {
		return err
	}
	return os.WriteFile(path+".minisig", r.signer.sign(list, r.version, "checksums"), 0o644)
}
