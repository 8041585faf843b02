package claude

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	block = 64 << 10
	// maxRecord is how much of one record is read. The text of a larger one survives, as it comes before its images.
	maxRecord = 16 << 20
	// recordHead is enough of a record to tell that it is of no interest, such as a tool's result.
	recordHead = 512
)

// transcript is an open conversation file: one JSON record a line, appended to while we read.
type transcript struct {
	file     *os.File
	size     int64
	modified time.Time
}

func openFile(path string) (*transcript, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not an ordinary file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &transcript{file: file, size: info.Size(), modified: info.ModTime()}, nil
}

func (t *transcript) close() { _ = t.file.Close() }

// kind is what a record means to a reader of the conversation.
type kind int

const (
	other    kind = iota
	prompt        // a person's message
	command       // a person's slash command, which counts only if the model answered it
	wakeUp        // news of background work, to which the model adds to its answer
	response      // one or more blocks from the model
	title
	unreadable // the file failed
)

// record is one line of a transcript. Its strings share the line's memory.
type record struct {
	kind    kind
	offset  int64
	text    string // of a prompt, a command or a title
	content gjson.Result
	line    gjson.Result
	err     error
}

func (r record) time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, r.line.Get("timestamp").Str)
	return t
}

// backward yields the records that start at or after floor, last first. It holds one block and one record at a time.
func (t *transcript) backward(floor int64) iter.Seq[record] {
	return func(yield func(record) bool) {
		buf := make([]byte, min(block, t.size))
		end := t.size // of the line whose start we are looking for
		for top := t.size; top > floor; {
			base := max(0, top-block)
			window := buf[:top-base]
			if _, err := t.file.ReadAt(window, base); err != nil {
				yield(record{kind: unreadable, err: err})
				return
			}
			for rest := window; ; {
				i := lastNewline(rest)
				start := base + int64(i) + 1
				if i < 0 && base > 0 || start < floor {
					break
				}
				if start < end && !yield(t.record(window[i+1:min(end, top)-base], start, end)) {
					return
				}
				if end = start - 1; i < 0 {
					break
				}
				rest = rest[:i]
			}
			top = base
		}
	}
}

// lastNewline is bytes.LastIndexByte, but many times faster across long lines: only the forward search is vectorised.
func lastNewline(b []byte) int {
	for end := len(b); end > 0; end -= 256 {
		start := max(0, end-256)
		if bytes.IndexByte(b[start:end], '\n') >= 0 {
			return start + bytes.LastIndexByte(b[start:end], '\n')
		}
	}
	return -1
}

// record reads the line from start to end, of which known is the beginning.
func (t *transcript) record(known []byte, start, end int64) record {
	size := min(end-start, maxRecord)
	for _, want := range []int64{min(size, recordHead), size} {
		if int64(len(known)) < want {
			known = make([]byte, want)
			if _, err := t.file.ReadAt(known, start); err != nil {
				return record{kind: unreadable, err: err}
			}
		}
		if skippable(known) {
			return record{offset: start}
		}
	}
	r := parseRecord(known)
	r.offset = start
	return r
}

// forward yields the records that start in the first limit bytes.
func (t *transcript) forward(limit int64) iter.Seq[record] {
	return func(yield func(record) bool) {
		lines := bufio.NewReader(io.NewSectionReader(t.file, 0, min(t.size, limit+maxRecord)))
		for offset := int64(0); offset < limit; {
			line, err := lines.ReadBytes('\n')
			if !yield(parseRecord(line)) || err != nil {
				return
			}
			offset += int64(len(line))
		}
	}
}

// skippable spots, from its beginning alone, a record that makes up the bulk of a transcript and none of its history.
// These marks cannot stand inside a string, where quotes are escaped.
func skippable(line []byte) bool {
	head := line[:min(len(line), recordHead)]
	if bytes.Contains(head, []byte(`"role":"user"`)) {
		return bytes.Contains(head, []byte(`"type":"tool_result"`))
	}
	return bytes.HasPrefix(head, []byte(`{"type":"api-request`)) || bytes.HasPrefix(head, []byte(`{"type":"file-history`))
}

func parseRecord(line []byte) record {
	r := record{line: gjson.ParseBytes(bytes.TrimPrefix(line, []byte("\uFEFF")))}
	var role, origin string
	var aside bool
	var message, attachment gjson.Result
	// One pass, as a lookup of each field would cross the message every time.
	r.line.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			role = value.Str
		case "message":
			message = value
		case "attachment":
			attachment = value
		case "rowSource":
			origin = value.Str
		case "isMeta", "isSidechain", "isCompactSummary", "isVisibleInTranscriptOnly":
			aside = aside || value.Bool()
		}
		return true
	})
	switch {
	case aside:
	case role == "assistant" && (message.Get("model").Str != "<synthetic>" || r.line.Get("isApiErrorMessage").Bool()):
		r.kind, r.content = response, message.Get("content")
	case role == "user":
		r.readPrompt(message.Get("content"), origin)
	case role == "attachment" && attachment.Get("type").Str == "queued_command" && attachment.Get("commandMode").Str == "prompt":
		r.readPrompt(attachment.Get("prompt"), "") // it was sent while the model was working
	case role == "custom-title":
		r.kind, r.text = title, r.line.Get("customTitle").Str
	}
	return r
}

// readPrompt tells a person's words from all else that Claude Code files under "user".
func (r *record) readPrompt(content gjson.Result, origin string) {
	var texts []string
	hasFile := false
	for _, block := range content.Array() { // a string is its own only block
		switch block.Get("type").Str {
		case "tool_result":
			return
		case "image", "document":
			hasFile = true
		}
		text := block.Str
		if block.IsObject() {
			text = block.Get("text").Str
		}
		if text = strings.TrimSpace(text); text != "" && !hasPrefix(text, "<system-reminder>", "<ide_") {
			texts = append(texts, text)
		}
	}
	text := withoutHints(strings.Join(texts, "\n\n"))
	switch {
	case hasPrefix(text, "<task-notification>"):
		r.kind = wakeUp
	case hasPrefix(text, "<command-name>", "<command-message>"):
		r.kind, r.text = command, strings.TrimSpace(tagged(text, "command-name")+" "+tagged(text, "command-args"))
	case origin == "harness" || hasPrefix(text, "<local-command-", "<bash-", "[Request interrupted by user"):
	case text != "" || hasFile:
		r.kind, r.text, r.content = prompt, text, content
	}
}

func hasPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

func tagged(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inside, _, _ := strings.Cut(rest, "</"+tag+">")
	return inside
}

// withoutHints cuts off the notes that linco-connect appended to the messages of conversations that we took over.
func withoutHints(text string) string {
	for _, start := range []string{
		"\nSystem note: You are running inside Linco Connect", "\nSystem note: The user is asking to send", "\nSystem note: This is an image generation",
		"\n系统提示：用户正在要求发送",
	} {
		text, _, _ = strings.Cut(text, start)
	}
	return strings.TrimSpace(text)
}
