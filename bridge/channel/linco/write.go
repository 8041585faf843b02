package linco

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/bridge/event"
)

const (
	// fragment is the size of the pieces in which a frame is written. A control ping follows each, and its pong shows
	// that a slow link still moves bytes, however much the buffers on the way have swallowed.
	fragment = 64 << 10
	// maxTwice is the largest file that the hosted service gets under both of the names that it may read.
	maxTwice = 8 << 20
)

var errTooLarge = errors.New("a frame was too large to send")

// write sends the outbox and the pings, until the link fails or ctx ends.
func (l *link) write(ctx context.Context, readDone <-chan struct{}) error {
	online := l.presence("presence_event")
	online["status"] = "online"
	if _, err := l.send(online); err != nil {
		return err
	}

	// One timer pings: soon after a write, to have it confirmed, and otherwise as the heartbeat.
	timer := time.NewTimer(l.cfg.Heartbeat)
	defer timer.Stop()
	var due time.Time
	for ping, soon := true, false; ; {
		if ping {
			if err := l.ping(); err != nil {
				return err
			}
			ping, soon, due = false, false, time.Now().Add(l.cfg.Heartbeat)
			timer.Reset(l.cfg.Heartbeat)
		}
		unconfirmed, err := l.drain()
		if err != nil {
			return err
		}
		if unconfirmed && !soon {
			wait := min(l.cfg.PongTimeout/14, l.cfg.Heartbeat)
			soon, due = true, time.Now().Add(wait)
			timer.Reset(wait)
		}
		idleSince := time.Now()
		select {
		case <-readDone:
			return nil
		case <-ctx.Done():
			return l.leave(leaving(ctx))
		case <-l.work:
		case <-l.woke:
			l.doubt()
			ping = true
		case <-timer.C:
			if overdue := min(time.Since(due), time.Since(idleSince)); overdue > longSleep {
				l.doubt()
			}
			ping = true
		}
	}
}

// leave sends what is left. The server answers our close frame after our last ping, so its pong is still read.
func (l *link) leave(reason string) error {
	l.flushStreams()
	if _, err := l.drain(); err != nil {
		return err
	}
	offline := l.presence("presence_event")
	offline["status"], offline["reason"] = "offline", reason
	if _, err := l.send(offline); err != nil {
		return err
	}
	if err := l.ping(); err != nil {
		return err
	}
	return l.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Time{})
}

func (l *link) ping() error {
	l.mu.Lock()
	l.pings = append(l.pings, l.out.seq)
	l.expect()
	l.mu.Unlock()
	_, err := l.send(l.presence("ping"))
	return err
}

// drain writes all that waits, and reports whether no ping has followed some of it.
func (l *link) drain() (unconfirmed bool, err error) {
	for lastPing := time.Now(); ; {
		l.mu.Lock()
		pong := l.pongsDue > 0
		var it *item
		var body any
		var frames []frame
		if pong {
			l.pongsDue--
		} else if l.proven { // until then the server may only be about to refuse us
			if it = l.out.next(); it != nil {
				body, frames = it.body, it.frames(l)
				l.expect()
			}
		}
		more := len(l.out.waiting) > 0
		l.mu.Unlock()

		switch {
		case pong:
			_, err = l.send(l.presence("pong"))
		case it == nil:
			return unconfirmed, nil
		default:
			unconfirmed, err = true, l.sendItem(it, body, frames)
			_, isEnd := body.(event.End)
			_, isFile := body.(event.File)
			if err == nil && (isFile || isEnd && !more || time.Since(lastPing) > l.cfg.PongTimeout/14) {
				unconfirmed, lastPing, err = false, time.Now(), l.ping()
			}
		}
		if err != nil {
			return false, err
		}
	}
}

func (l *link) sendItem(it *item, body any, frames []frame) error {
	it.wire = 0
	for _, f := range frames {
		var n int64
		var err error
		if file, ok := body.(event.File); ok {
			n, err = file.Size/3*4, l.sendFile(it.reply, f, file)
		} else {
			n, err = l.send(f)
		}
		if it.wire = max(it.wire, n); err != nil {
			return err
		}
	}
	return nil
}

func encode(f frame) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(f)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

func (l *link) send(f frame) (size int64, err error) {
	data, err := encode(f)
	if size = int64(len(data)); err != nil {
		return size, err
	}
	if size > maxSentFrame {
		return size, errTooLarge
	}
	w, err := l.ws.NextWriter(websocket.TextMessage)
	if err != nil {
		return size, err
	}
	if _, err := (probing{l, w}).Write(data); err != nil {
		return size, err
	}
	return size, w.Close()
}

// probing writes to a frame, with a control ping after each fragment's worth.
type probing struct {
	link *link
	w    io.Writer
}

func (p probing) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n, err := p.w.Write(rest[:min(len(rest), fragment-p.link.unprobed)])
		if p.link.unprobed += n; err == nil && p.link.unprobed == fragment {
			p.link.unprobed = 0
			err = p.link.ws.WriteControl(websocket.PingMessage, nil, time.Time{})
		}
		if rest = rest[n:]; err != nil {
			return len(data) - len(rest), err
		}
	}
	return len(data), nil
}

// sendFile streams a file into its frame. If the file fails halfway, the frame is left as broken JSON,
// which a server ignores, and the turn's end says so.
func (l *link) sendFile(r *reply, f frame, file event.File) error {
	fields, err := encode(f)
	if err != nil {
		return err
	}
	openings := []string{string(fields[:len(fields)-1]) + `,"mediaBase64":"`}
	closing := `"}`
	if l.cfg.Channel == hosted && file.Size <= maxTwice {
		entry, _ := encode(frame{"name": file.Name, "type": file.MIME, "mimeType": file.MIME})
		openings = append(openings, `","files":[`+string(entry[:len(entry)-1])+`,"base64":"`)
		closing = `"}]}`
	}

	message, err := l.ws.NextWriter(websocket.TextMessage)
	if err != nil {
		return err
	}
	w := probing{l, message}
	raw, encoded := make([]byte, fragment/4*3), make([]byte, 0, fragment)
	for _, opening := range openings {
		if _, err := io.WriteString(w, opening); err != nil {
			return err
		}
		for at := int64(0); at < file.Size; at += int64(len(raw)) {
			piece := raw[:min(int64(len(raw)), file.Size-at)]
			if n, err := file.Content.ReadAt(piece, at); n < len(piece) {
				l.unreadable(r, file, err)
				return message.Close()
			}
			if _, err := w.Write(base64.StdEncoding.AppendEncode(encoded, piece)); err != nil {
				return err
			}
			l.alive() // buffers are soon full, so a file that keeps leaving is a link that moves
		}
	}
	if _, err := io.WriteString(w, closing); err != nil {
		return err
	}
	return message.Close()
}

func (l *link) unreadable(r *reply, file event.File, err error) {
	why := "it became shorter while it was being read"
	if !errors.Is(err, io.EOF) {
		why = err.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r.lose(file.Name, why)
}
