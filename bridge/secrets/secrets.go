// Package secrets keeps credentials out of what goes to a remote chat, whoever repeats them. It knows the values of
// secret variables, of projects' credential files and of the app's own tokens, and the shapes of well-known tokens.
package secrets

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

const maxValueBytes = 4 << 10

// Known is the secrets that have been seen in this run. One that was replaced stays, since it may still work.
// It is safe for concurrent use.
type Known struct {
	source  func() (environment, own []string)
	matcher atomic.Pointer[matcher]

	mu        sync.Mutex
	values    []pattern
	has       map[string]bool
	variables map[string]bool // those that have been judged, with their values
	projects  map[string]*project
}

// New does no I/O. source returns the agents' variables, as NAME=value, and the app's own tokens. It must be quick.
func New(source func() (environment, own []string)) *Known {
	k := &Known{source: source, has: map[string]bool{}, variables: map[string]bool{}, projects: map[string]*project{}}
	k.matcher.Store(newMatcher(nil))
	return k
}

// Hider looks for new secrets in a project, and returns a function that replaces those in a text by their names.
func (k *Known) Hider(project string) func(text string) string { return k.refresh(project).hide }

func (k *Known) refresh(project string) *matcher {
	environment, own := k.source()
	k.mu.Lock()
	defer k.mu.Unlock()
	before := len(k.has)
	for _, value := range own {
		k.add("token", value)
	}
	for _, variable := range environment {
		if !k.variables[variable] {
			k.variables[variable] = true
			name, value, _ := strings.Cut(variable, "=")
			k.learn(name, value)
		}
	}
	k.readProject(project)
	if len(k.has) != before {
		k.matcher.Store(newMatcher(k.values))
	}
	return k.matcher.Load()
}

var urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@`) })

// learn keeps a setting's value if its name says that it is secret, and the password in any address.
func (k *Known) learn(name, value string) {
	if strings.Contains(value, "://") {
		for _, match := range urlPassword().FindAllStringSubmatch(value, -1) {
			k.add(name, match[1])
		}
		return
	}
	if isSecretName(name) && !isFile(value) {
		k.add(name, value)
	}
}

func isFile(value string) bool {
	if !filepath.IsAbs(value) || strings.HasPrefix(filepath.ToSlash(value), "//") { // a network path must not be touched
		return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
	}
	_, err := os.Stat(value)
	return err == nil
}

func isSecretName(name string) bool {
	name = strings.TrimRight(strings.ToUpper(name), "0123456789_")
	endsIn := func(ends string) bool {
		return slices.ContainsFunc(strings.Fields(ends), func(end string) bool { return strings.HasSuffix(name, end) })
	}
	return !strings.Contains(name, "PUBLIC") &&
		(endsIn("KEY TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE _PWD CREDENTIALS SALT _AUTH _PAT") ||
			strings.Contains(name, "SECRET") && !endsIn("FILE PATH DIR NAME ID ARN"))
}

// add keeps a value, as it is and as JSON and addresses write it. One that could be an ordinary word or number is
// left alone: hiding "postgres" or "3000" would garble every answer.
func (k *Known) add(name, value string) {
	value = strings.TrimSpace(value)
	plain := !strings.ContainsFunc(value, func(c rune) bool { return !unicode.IsLetter(c) }) || strings.Trim(value, "0123456789") == ""
	if k.has[value] || len(value) < 6 || plain && len(value) < 9 || len(value) > maxValueBytes || strings.HasPrefix(value, "${") {
		return
	}
	name = strings.Map(func(c rune) rune {
		if c < 128 && isAlphanumeric(byte(c)) {
			return c
		}
		return '_'
	}, name[:min(len(name), 40)])
	quoted, _ := json.Marshal(value) // a string always can be
	for _, form := range []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
		if !k.has[form] {
			k.has[form] = true
			k.values = append(k.values, pattern{text: strings.Clone(form), name: name})
		}
	}
}
