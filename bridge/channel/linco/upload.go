package linco

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"

	"linco-tray/bridge/channel"
)

const decodeBlock = 128 << 10 // base64 characters decoded and written at a time

var errNotBase64 = errors.New("Its content is not standard base64.")

// upload is one attachment as it is read.
type upload struct {
	channel.Attachment
	meta     bool // routing data, and no file
	typeRank int
	sum      uint32
}

func (u *upload) hasContent() bool { return u.Path != "" || u.Err != nil }

// uploads collects a frame's attachments, and stops writing them to disk once the message is bound to be refused.
type uploads struct {
	host    channel.Host
	limits  *channel.Limits
	list    []upload
	total   int64
	failed  bool
	refusal error
}

func (us *uploads) limit() channel.Limits {
	if us.limits == nil {
		l := us.host.Limits()
		l.Count, l.FileBytes, l.TotalBytes = cmp.Or(l.Count, 1000), cmp.Or(l.FileBytes, math.MaxInt64), cmp.Or(l.TotalBytes, math.MaxInt64)
		us.limits = &l
	}
	return *us.limits
}

func (us *uploads) readList(s *scanner) {
	if s.peek() != '[' {
		s.skip()
		return
	}
	s.array(func() {
		if s.peek() != '{' {
			s.skip()
			return
		}
		var u upload
		us.failed = us.failed || len(us.list) >= us.limit().Count
		s.object(func(key string) { us.readField(s, &u, key) })
		us.add(u)
	})
}

// readField reads one of an attachment's fields, each of which has several names.
func (us *uploads) readField(s *scanner, u *upload, key string) {
	prefer := func(field *string, best bool) {
		if value, _, _ := scalar(s); value != "" && (best || *field == "") {
			*field = value
		}
	}
	switch key {
	case "name", "mediaName":
		prefer(&u.Name, key == "name")
	case "url", "mediaUrl":
		prefer(&u.URL, key == "url")
	case "type", "mimeType", "mediaType":
		rank := 1 + slices.Index([]string{"mediaType", "mimeType", "type"}, key)
		if value, _, _ := scalar(s); value != "" && rank > u.typeRank {
			u.MIME, u.typeRank, u.meta = value, rank, value == "meta"
		}
	case "base64", "mediaBase64":
		if s.peek() != '"' || u.hasContent() || us.failed { // the platform sends the same bytes under both names
			s.skip()
		} else {
			us.spool(s, u)
		}
	default:
		s.skip()
	}
}

func (us *uploads) add(u upload) {
	switch {
	case u.meta:
		u.remove()
		return
	case len(us.list) >= us.limit().Count:
		u.remove()
		us.refusal = fmt.Errorf("A message may have at most %d files. Send them in several messages.", us.limit().Count)
		return
	case u.hasContent():
		u.URL = ""
	case us.failed: // it was skipped; an earlier file carries the reason
		return
	case u.URL == "":
		u.Err = errors.New("The file is empty.")
	}
	us.failed = us.failed || u.Err != nil
	us.list = append(us.list, u)
}

// addLegacy adds the file that the top-level media fields describe, unless it repeats one of the list.
func (us *uploads) addLegacy(u upload) {
	repeats := slices.ContainsFunc(us.list, func(other upload) bool {
		same := u.Path != "" && other.Size == u.Size && other.sum == u.sum || u.Path == "" && u.URL != "" && other.URL == u.URL
		return same && (u.Name == "" || u.Name == other.Name)
	})
	if repeats {
		u.remove()
	} else if u.hasContent() || u.URL != "" {
		us.add(u)
	}
}

// spool decodes a base64 string into a file.
func (us *uploads) spool(s *scanner, u *upload) {
	d := decoder{uploads: us, upload: u}
	s.pieces(d.add, func(sequence []byte) { // encoders escape "/", "+" and "=", and break lines
		switch sequence[1] {
		case 'n', 'r':
		case '/':
			d.add(sequence[1:])
		default:
			var char string
			if json.Unmarshal(slices.Concat([]byte(`"`), sequence, []byte(`"`)), &char) != nil {
				s.fail(errMalformed)
			} else if char != "\n" && char != "\r" {
				d.add([]byte(char))
			}
		}
	})
	d.decode(bytes.TrimRight(d.pending, "="))
	if d.file != nil {
		d.fail(d.file.Close())
	}
	if u.Err != nil {
		us.failed = true
		u.remove()
	}
}

type decoder struct {
	*uploads
	upload  *upload
	file    *os.File
	pending []byte
	decoded []byte
}

func (d *decoder) add(text []byte) {
	if d.upload.Err != nil {
		return
	}
	if d.pending = append(d.pending, text...); len(d.pending) >= decodeBlock {
		whole := (len(d.pending) - 4) &^ 3 // the last group may hold padding
		d.decode(d.pending[:whole])
		d.pending = append(d.pending[:0], d.pending[whole:]...)
	}
}

func (d *decoder) decode(text []byte) {
	u := d.upload
	if u.Err != nil || len(text) == 0 {
		return
	}
	var err error
	d.decoded, err = base64.RawStdEncoding.AppendDecode(d.decoded[:0], text)
	u.Size += int64(len(d.decoded))
	d.total += int64(len(d.decoded))
	switch limits := d.limit(); {
	case err != nil || len(d.decoded) != base64.RawStdEncoding.DecodedLen(len(text)):
		u.Err = errNotBase64
	case u.Size > limits.FileBytes:
		u.Err = fmt.Errorf("It is larger than %s, the limit for one file.", channel.Size(limits.FileBytes))
	case d.total > limits.TotalBytes:
		u.Err = fmt.Errorf("Together the files are larger than %s. Send them in several messages.", channel.Size(limits.TotalBytes))
	default:
		u.sum = crc32.Update(u.sum, crc32.IEEETable, d.decoded)
		d.fail(d.write())
	}
}

func (d *decoder) write() (err error) {
	if d.file == nil {
		if d.file, err = d.host.Spool(); err != nil {
			return err
		}
		d.upload.Path = d.file.Name()
	}
	_, err = d.file.Write(d.decoded)
	return err
}

func (d *decoder) fail(err error) {
	if err != nil && d.upload.Err == nil {
		d.upload.Err = fmt.Errorf("It could not be saved: %w", err)
	}
}
