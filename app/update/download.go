package update

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/render"

	"aead.dev/minisign"
)

const (
	// A release is about a tenth of each of these.
	maxDownloadBytes = 100 << 20
	maxUnpackedBytes = 256 << 20
	// downloadPatience is enough for a release at 15 KB/s.
	downloadPatience  = 15 * time.Minute
	maxSignatureBytes = 4 << 10
)

// download saves a release's program as path, which can be run only once every check has passed.
func (s Source) download(ctx context.Context, version string, d dist, path string) error {
	var key minisign.PublicKey
	if err := key.UnmarshalText([]byte(s.Key)); err != nil {
		return errors.New("The key for updates is not a minisign public key. Check LINCO_UPDATE_PUBLIC_KEY.")
	}
	from, err := url.Parse(d.Tarball)
	if home, _ := url.Parse(s.Registry); err != nil || home == nil || !strings.EqualFold(from.Host, home.Host) {
		return errors.New("The registry points to a download on another host.")
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()

	ctx, cancel := context.WithTimeout(ctx, downloadPatience)
	defer cancel()
	body, err := get(ctx, d.Tarball, "application/octet-stream", maxDownloadBytes)
	if err != nil {
		return fmt.Errorf("The download failed: %w. Try again later.", err)
	}
	defer body.Close()
	hash := sha512.New()
	stream := io.TeeReader(body, hash)
	signed := minisign.NewReader(nil)
	signature, unpackErr := unpack(stream, func(program io.Reader) error {
		signed = minisign.NewReader(program)
		_, err := io.Copy(file, signed)
		return err
	})
	// A damaged download also fails to unpack, so the causes are tried from the outside in.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return fmt.Errorf("The download is larger than %d MiB.", maxDownloadBytes>>20)
		}
		return fmt.Errorf("The download was cut off (%w). Try again.", err)
	}
	if !slices.Contains(strings.Fields(d.Integrity), "sha512-"+base64.StdEncoding.EncodeToString(hash.Sum(nil))) {
		return errors.New("The download does not match its integrity hash. Try again later.")
	}
	if unpackErr != nil {
		return fmt.Errorf("The download cannot be unpacked: %w.", unpackErr)
	}
	var parsed minisign.Signature
	if parsed.UnmarshalText(signature) != nil || !signed.Verify(key, signature) {
		return errors.New("The download is not signed with the release key, so it was discarded.")
	}
	if want := "linco-tray " + version + " " + Platform(); parsed.TrustedComment != want {
		return fmt.Errorf("The download is signed as %q, not as %q.", render.Shorten(parsed.TrustedComment, 100), want)
	}
	return errors.Join(file.Chmod(0o755), file.Sync(), file.Close())
}

// unpack passes the program to save, and returns its signature. No name in the archive reaches the disk.
func unpack(tarball io.Reader, save func(io.Reader) error) (signature []byte, err error) {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return nil, err
	}
	archive, saved := tar.NewReader(io.LimitReader(unzipped, maxUnpackedBytes)), false
	for !saved || signature == nil {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			err = errors.New("it lacks the program or its signature")
		case err != nil:
		case entry.Size > maxUnpackedBytes:
			err = fmt.Errorf("it holds more than %d MiB", maxUnpackedBytes>>20)
		case entry.Name == "package/bin/"+program() && !saved:
			saved, err = true, save(archive)
		case entry.Name == "package/bin/"+program()+".minisig":
			signature, err = io.ReadAll(io.LimitReader(archive, maxSignatureBytes))
		}
		if err != nil {
			return nil, err
		}
	}
	return signature, nil
}
