package config

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// value is a setting as one source gives it: a key of the file, or a variable.
type value struct {
	name string
	line int    // 0 for a variable
	text string // a scalar, trimmed
	json gjson.Result
}

func variable(name string) value {
	return value{name: name, text: strings.TrimSpace(os.Getenv(name))}
}

func (o *Object) value(key string) value {
	m := o.find(key)
	if m == nil {
		return value{}
	}
	v := value{name: key, line: m.Line, json: m.JSON()}
	if !v.nested() {
		v.text = strings.TrimSpace(v.json.String())
	}
	return v
}

func (v value) nested() bool { return v.json.Type == gjson.JSON }

func (v value) given() bool { return v.text != "" || v.nested() }

func (v value) boolean() (on, ok bool) {
	switch strings.ToLower(v.text) {
	case "1", "true", "yes", "on":
		return true, true
	case "0", "false", "no", "off":
		return false, true
	}
	return false, false
}

// items reads an array, or text with commas.
func (v value) items() (items []string) {
	parts := strings.Split(v.text, ",")
	if v.json.IsArray() {
		for _, item := range v.json.Array() {
			parts = append(parts, item.String())
		}
	}
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			items = append(items, part)
		}
	}
	return items
}

// reader turns values into types. Each method takes its sources in order of precedence, and uses the first that is given.
type reader struct {
	file     string
	err      error // about the first bad value in the file
	warnings []string
}

func (r *reader) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// reject never repeats the value, which may be a secret. A bad variable is only skipped: a name such as PORT
// may be meant for another program.
func (r *reader) reject(v value, want string) {
	if v.line == 0 {
		r.warn("The variable %s is ignored. It must be %s.", v.name, want)
	} else if r.err == nil {
		r.err = fmt.Errorf("%s, line %d: %q must be %s.", r.file, v.line, v.name, want)
	}
}

func first[T any](r *reader, fallback T, want string, sources []value, convert func(value) (T, bool)) T {
	for _, v := range sources {
		if !v.given() {
			continue
		}
		if result, ok := convert(v); ok {
			return result
		}
		r.reject(v, want)
	}
	return fallback
}

func (r *reader) text(fallback string, sources ...value) string {
	return first(r, fallback, "text in double quotes", sources, func(v value) (string, bool) { return v.text, !v.nested() })
}

func (r *reader) path(sources ...value) string {
	return first(r, "", "a path in double quotes", sources, func(v value) (string, bool) {
		path, err := expand(v.text)
		return path, err == nil && !v.nested()
	})
}

func (r *reader) flag(fallback bool, sources ...value) bool {
	return first(r, fallback, "true or false", sources, value.boolean)
}

func (r *reader) list(fallback []string, sources ...value) []string {
	return first(r, fallback, `a list such as ["a", "b"]`, sources, func(v value) ([]string, bool) { return v.items(), !v.json.IsObject() })
}

func (v value) whole(most int64) (int64, bool) {
	n, err := strconv.ParseFloat(v.text, 64)
	return int64(n), err == nil && n >= 0 && n <= float64(most) && n == math.Trunc(n)
}

// positive reads 0 as the default, as linco-connect does.
func (r *reader) positive(fallback, most int64, sources []value) int64 {
	n := first(r, 0, fmt.Sprintf("a whole number from 1 to %d", most), sources, func(v value) (int64, bool) { return v.whole(most) })
	if n == 0 {
		return fallback
	}
	return n
}

func (r *reader) count(fallback int, sources ...value) int {
	return int(r.positive(int64(fallback), math.MaxInt32, sources))
}

func (r *reader) size(fallback int64, sources ...value) int64 {
	return r.positive(fallback, 1<<53, sources)
}

func (r *reader) span(fallback, unit time.Duration, sources ...value) time.Duration {
	const century = 36500 * 24 * time.Hour
	return time.Duration(r.positive(int64(fallback/unit), int64(century/unit), sources)) * unit
}

func (r *reader) millis(fallback time.Duration, sources ...value) time.Duration {
	return r.span(fallback, time.Millisecond, sources...)
}

// object is Child, but rejects a value of another type.
func (r *reader) object(o *Object, path ...string) *Object {
	for _, key := range path {
		child := o.Child(key)
		if child == nil && o.value(key).given() {
			r.reject(o.value(key), "an object, in { and }")
		}
		o = child
	}
	return o
}
