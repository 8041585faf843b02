// Package files takes in a message's attachments, and opens and judges the files that a chat asks for.
// It keeps no state, and its errors are sentences for the person in the chat.
package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
)

const maxLink = 8 << 10

// Accepted is what came with one message.
type Accepted struct {
	Images []agent.Image
	Files  []string // the paths of the other files
	Links  []Link
}

// Link is an attachment that is only an address.
type Link struct {
	Name string
	URL  string
}

// Accept moves a message's attachments into dir. If one is refused, none is kept, and the spooled files go too.
// A limit of zero is no limit.
func Accept(dir string, in []channel.Attachment, lim channel.Limits) (Accepted, error) {
	defer Discard(in)
	if err := Check(in, lim); err != nil {
		return Accepted{}, err
	}
	var a Accepted
	for _, file := range in {
		name := safeName(file.Name)
		if file.Path == "" {
			a.Links = append(a.Links, Link{name, webAddress(file.URL)})
			continue
		}
		path := filepath.Join(dir, savedName(name))
		if err := move(file.Path, path); err != nil {
			a.Remove()
			return Accepted{}, fmt.Errorf("Could not save %s: %w. Check this computer's disk, then send it again.", name, cause(err))
		}
		if mime := imageType(path, file.MIME); mime != "" {
			a.Images = append(a.Images, agent.Image{Path: path, MIME: mime})
		} else {
			a.Files = append(a.Files, path)
		}
	}
	return a, nil
}

// Discard removes the spooled files of a message that will not be accepted.
func Discard(in []channel.Attachment) {
	for _, file := range in {
		if file.Path != "" {
			_ = os.Remove(file.Path)
		}
	}
}

// Remove deletes the saved files, for a message that is refused after all.
func (a Accepted) Remove() {
	for _, path := range a.paths(true) {
		_ = os.Remove(path)
	}
}

func (a Accepted) paths(withImages bool) []string {
	var paths []string
	if withImages {
		for _, image := range a.Images {
			paths = append(paths, image.Path)
		}
	}
	return append(paths, a.Files...)
}

// Prompt returns the text with the attachments listed after it. images says that the agent gets Images by itself.
func (a Accepted) Prompt(text string, images bool) string {
	var parts []string
	if text != "" {
		parts = append(parts, text)
	}
	if paths := a.paths(!images); len(paths) > 0 {
		parts = append(parts, "Attached files, saved on this computer:\n- "+strings.Join(paths, "\n- "))
	}
	if len(a.Links) > 0 {
		lines := []string{"Attached links, not downloaded:"}
		for _, link := range a.Links {
			lines = append(lines, "- "+link.Name+": "+link.URL)
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	if len(parts) == 0 && len(a.Images) > 0 {
		return "See the attached image." // models refuse an empty text
	}
	return strings.Join(parts, "\n\n")
}

// Check says why Accept would refuse the attachments, and leaves them where they are.
func Check(in []channel.Attachment, lim channel.Limits) error {
	if lim.Count > 0 && len(in) > lim.Count {
		return fmt.Errorf("A message may carry at most %d files. Send them in several messages.", lim.Count)
	}
	var total int64
	for _, file := range in {
		name := safeName(file.Name)
		if file.Err != nil {
			return fmt.Errorf("Could not take %s: %w", name, file.Err)
		}
		if file.Path == "" && file.URL != "" {
			if webAddress(file.URL) == "" {
				return fmt.Errorf("The link for %s is not an http or https address of at most %s. Send the file itself.", name, channel.Size(maxLink))
			}
			continue
		}
		if ext := blockedExtension(file.Name, lim.Blocked); ext != "" {
			return fmt.Errorf("%s was refused because %s files are blocked. Send it in a zip archive, or add .txt to its name.", name, ext)
		}
		info, err := os.Lstat(file.Path)
		switch {
		case err != nil || !info.Mode().IsRegular():
			return fmt.Errorf("%s arrived without its content. Send it again.", name)
		case info.Size() == 0:
			return fmt.Errorf("%s is empty. Send the message without it.", name)
		case lim.FileBytes > 0 && info.Size() > lim.FileBytes:
			return fmt.Errorf("%s is larger than the limit of %s. Send a smaller file, or raise maxAttachmentBytes.", name, channel.Size(lim.FileBytes))
		}
		if total += info.Size(); lim.TotalBytes > 0 && total > lim.TotalBytes {
			return fmt.Errorf("Together the files are larger than the limit of %s. Send them in several messages.", channel.Size(lim.TotalBytes))
		}
	}
	return nil
}

// webAddress returns the link as one line, or "" if it is not http(s).
func webAddress(link string) string {
	u, err := url.Parse(strings.TrimSpace(link))
	if err != nil || len(link) > maxLink || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return strings.ReplaceAll(u.String(), " ", "%20")
}

// savedName is linco-connect's form, by which Prune knows what it may delete.
func savedName(name string) string {
	var id [4]byte
	_, _ = rand.Read(id[:])
	return fmt.Sprintf("%013d_%x_%s", time.Now().UnixMilli(), id, name)
}

func move(from, to string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Chmod(from, 0o600)); err != nil {
		return err
	}
	if os.Rename(from, to) == nil {
		return nil
	}
	// The chat's folder may be on another disk.
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	if err = errors.Join(err, dst.Close()); err != nil {
		_ = os.Remove(to)
	}
	return err
}

// imageType returns the type of a picture that models take, or "". The content decides, because a model refuses
// a picture under the wrong type, and with it the rest of the conversation.
func imageType(path, declared string) string {
	declared = strings.ToLower(strings.TrimSpace(declared))
	if declared != "" && !strings.HasPrefix(declared, "image/") && !strings.HasPrefix(declared, unknownType) {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 512))
	if mime := http.DetectContentType(head); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return mime
	}
	return ""
}

// cause drops the operation and path from a file error, for a sentence that names the file itself.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
