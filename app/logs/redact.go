package logs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"linco-tray/bridge/render"
)

const (
	hidden = "[redacted]"
	// maxValue bounds one value in a log line.
	maxValue = 8 << 10
	// minSecret keeps a placeholder such as "x" from blanking every word.
	minSecret = 4
	// A run of base64 this long is content; ids and hashes are shorter.
	minBase64 = 120
)

// Redactor hides credentials in text. The zero value knows no secrets yet.
type Redactor struct {
	mu       sync.Mutex
	known    []string
	replacer *strings.Replacer
}

// SetSecrets adds values to hide. Earlier ones stay hidden: a connection that is closing may still mention its own.
func (r *Redactor) SetSecrets(secrets []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			quoted, _ := json.Marshal(secret)
			plain := strconv.Quote(secret) // as JSON without HTML escapes spells it too
			r.known = append(r.known, secret, url.QueryEscape(secret), url.PathEscape(secret),
				string(quoted[1:len(quoted)-1]), plain[1:len(plain)-1])
		}
	}
	// Longest first, since one secret may begin with another.
	slices.SortFunc(r.known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.known = slices.Compact(r.known)
	var pairs []string
	for _, secret := range r.known {
		pairs = append(pairs, secret, hidden)
	}
	r.replacer = strings.NewReplacer(pairs...)
}

var (
	// Each alternative captures what leads up to the credential.
	credential = sync.OnceValue(func() *regexp.Regexp {
		const name = `(?:token|secret|password|api_?key)`
		return regexp.MustCompile(`(?i)(` + name + `=)[^&\s"']+` +
			`|(` + name + `\\?"\s*:\s*\\?")(?:[^"\\]|\\[^"])+` +
			`|(bearer )[^\s"']+` +
			`|(://)[^/\s:@]*:[^/\s@]+(@)`)
	})
	base64Run = sync.OnceValue(func() *regexp.Regexp {
		const char = `[A-Za-z0-9+/]`
		return regexp.MustCompile(fmt.Sprintf(`(?:%s{60,}(?:\r?\n|(?:\\r)?\\n)){2,}%[1]s*=*|%[1]s{%d,}=*`, char, minBase64))
	})
)

// Redact hides the known secrets, whatever is labelled as a credential, and runs of base64. It cuts text at 8 KiB.
func (r *Redactor) Redact(text string) string {
	r.mu.Lock()
	replacer := r.replacer
	r.mu.Unlock()
	if replacer != nil {
		text = replacer.Replace(text) // before cutting, which could leave half a secret
	}
	cut := ""
	if len(text) > maxValue {
		text, cut = render.Head(text, maxValue), fmt.Sprintf(" [%d more bytes]", len(text)-maxValue)
	}
	if strings.ContainsAny(text, `="@`) || strings.Contains(strings.ToLower(text), "bearer ") {
		text = credential().ReplaceAllString(text, "${1}${2}${3}${4}"+hidden+"${5}")
	}
	if len(text) >= minBase64 {
		text = base64Run().ReplaceAllLiteralString(text, "[base64]")
	}
	return text + cut
}

// attr cleans the message and every attribute. Compound values become text, so that nothing hides inside one.
func (r *Redactor) attr(_ []string, a slog.Attr) slog.Attr {
	key := strings.ToLower(a.Key)
	for _, end := range []string{"token", "secret", "password", "apikey", "authorization", "base64"} {
		if strings.HasSuffix(key, end) {
			return slog.String(a.Key, hidden)
		}
	}
	switch a.Value.Kind() {
	case slog.KindString:
		return slog.String(a.Key, r.Redact(a.Value.String()))
	case slog.KindAny:
		return slog.String(a.Key, r.Redact(describe(a.Value.Any())))
	default:
		return a
	}
}

func describe(value any) string {
	switch v := value.(type) {
	case error, fmt.Stringer:
		return fmt.Sprint(v)
	case []byte:
		return string(v)
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if enc.Encode(value) != nil {
		return fmt.Sprintf("%+v", value)
	}
	var text string
	if json.Unmarshal([]byte(out.String()), &text) == nil {
		return text // a named string type
	}
	return strings.TrimSpace(out.String())
}
