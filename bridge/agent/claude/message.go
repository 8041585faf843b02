package claude

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"linco-tray/bridge/agent"
)

// message is a user message, ready to be written.
type message struct {
	id, text string
	verbatim bool
	images   []image
}

type image struct {
	file *os.File
	mime string
}

// openMessage opens the images first, so that a missing one fails the turn before half a line is out.
func openMessage(p agent.Prompt) (message, error) {
	// A verbatim turn starts without the lists of skills and tools, so only text that Claude Code would expand is marked.
	m := message{text: p.Text, verbatim: strings.Contains(p.Text, "@") || startsWithSlash(p.Text)}
	for _, img := range p.Images {
		file, err := os.Open(img.Path)
		if err != nil {
			m.close()
			return message{}, fmt.Errorf("An attached image cannot be read: %w. Send it again.", err)
		}
		m.images = append(m.images, image{file, img.MIME})
	}
	return m, nil
}

// startsWithSlash looks past anything that may count as white space, whatever the other side's idea of that is.
func startsWithSlash(text string) bool {
	i := strings.IndexFunc(text, func(r rune) bool { return r == '/' || alphanumeric(r) })
	return i >= 0 && text[i] == '/'
}

func (m message) close() {
	for _, img := range m.images {
		_ = img.file.Close()
	}
}

// write streams the message as one line. No image is ever held in memory.
func (m message) write(to io.Writer) error {
	w := bufio.NewWriterSize(to, 16<<10) // it keeps its first error for Flush
	fmt.Fprintf(w, `{"type":"user","uuid":%s,`, quote(m.id))
	if m.verbatim {
		fmt.Fprint(w, `"client_composed":true,`)
	}
	fmt.Fprint(w, `"message":{"role":"user","content":`)
	if len(m.images) == 0 {
		fmt.Fprintf(w, "%s}}\n", quote(m.text))
		return w.Flush()
	}
	separator := "["
	if strings.TrimSpace(m.text) != "" { // the API refuses a blank text block
		fmt.Fprintf(w, `[{"type":"text","text":%s}`, quote(m.text))
		separator = ","
	}
	for _, img := range m.images {
		fmt.Fprintf(w, `%s{"type":"image","source":{"type":"base64","media_type":%s,"data":"`, separator, quote(img.mime))
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		if _, err := io.Copy(encoder, img.file); err != nil {
			return err
		}
		_ = encoder.Close()
		fmt.Fprint(w, `"}}`)
		separator = ","
	}
	fmt.Fprint(w, "]}}\n")
	return w.Flush()
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // a string always marshals
	return quoted
}
