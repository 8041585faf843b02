package config

import (
	"net/url"
	"slices"
	"strings"
)

// Voice says how voice notes are transcribed. With neither Command nor URL, whisper.cpp is looked for.
type Voice struct {
	Command  []string // a program and its arguments
	URL, Key string   // of an OpenAI-compatible service; URL is the whole endpoint
	Model    string   // the service's name of one, or whisper.cpp's file
	Language string
}

func (r *resolver) voice() Voice {
	o := r.object(r.root, "voice")
	return Voice{
		Command: first(&r.reader, nil, `a program and its arguments, such as ["transcribe", "{file}"]`, []value{o.value("command")}, commandLine),
		URL: first(&r.reader, "", "an https address, or an http one on this computer, without a password",
			[]value{o.value("url")}, transcriptionURL),
		Key:      r.text("", variable("LINCO_VOICE_API_KEY"), o.value("apiKey")),
		Model:    r.path(o.value("model")),
		Language: r.text("", o.value("language")),
	}
}

func commandLine(v value) (words []string, ok bool) {
	for _, item := range v.json.Array() {
		word, err := expand(item.String())
		if err != nil || item.IsObject() || item.IsArray() {
			return nil, false
		}
		words = append(words, word)
	}
	return words, v.json.IsArray() && slices.Index(words, "") != 0
}

// transcriptionURL takes the service's base address, or the endpoint itself.
func transcriptionURL(v value) (string, bool) {
	const endpoint = "/audio/transcriptions"
	u, err := url.Parse(v.text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || loopback(u.Hostname()) == "") {
		return "", false
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), endpoint) + endpoint
	return u.String(), true
}
