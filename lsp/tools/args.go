package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// args holds the arguments of every tool. Each tool's params say which it takes.
type args struct {
	FilePath, Symbol, Severity, Scope, Query                string
	NewName, PreviewID, Kind, Server                        string
	Paths, Servers                                          []string
	Line, Limit, Offset, FileLimit                          int
	Character                                               *int
	IncludeDeclaration, IncludeBody, Write, AllowIncomplete bool
}

// A param is both an argument's schema and its check.
type param struct {
	name, kind, help string
	min, max         int // of a number, or of the length of a text or list
	choices          []string
	required         bool
}

const maxPath = 4096

func text(name string, longest int, help string) param {
	return param{name: name, kind: "string", help: help, min: 1, max: longest}
}

func number(name string, least, most int, help string) param {
	return param{name: name, kind: "integer", help: help, min: least, max: most}
}

func list(name, help string) param {
	return param{name: name, kind: "array", help: help, min: 1, max: 32}
}
func flag(name, help string) param { return param{name: name, kind: "boolean", help: help} }

func choice(name, help string, choices ...string) param {
	return param{name: name, kind: "string", help: help, min: 1, max: 32, choices: choices}
}

func (p param) must() param {
	p.required = true
	return p
}

func schema(params []param) json.RawMessage {
	properties, required := protocol.Object{}, []string{}
	for _, p := range params {
		property := protocol.Object{"type": p.kind, "description": p.help}
		switch {
		case p.choices != nil:
			property["enum"] = p.choices
		case p.kind == "integer":
			property["minimum"], property["maximum"] = p.min, p.max
		case p.kind == "array":
			property["items"], property["minItems"], property["maxItems"] = protocol.Object{"type": "string"}, p.min, p.max
		}
		if properties[p.name] = property; p.required {
			required = append(required, p.name)
		}
	}
	data, _ := json.Marshal(protocol.Object{"type": "object", "properties": properties, "required": required, "additionalProperties": false})
	return data
}

func parse(params []param, raw json.RawMessage) (a args, err error) {
	if len(raw) == 0 {
		raw = []byte("{}")
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return a, fault.New(fault.InvalidInput, "The arguments must be a JSON object.")
	}
	// Some models spell out every optional argument as null.
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	names := []string{}
	for _, p := range params {
		value, present := given[p.name]
		if want, ok := p.check(value); !ok && (present || p.required) {
			return a, fault.New(fault.InvalidInput, "%s must be %s.", p.name, want)
		}
		names = append(names, p.name)
		delete(given, p.name)
	}
	if len(given) > 0 {
		return a, fault.New(fault.InvalidInput, "An argument is unknown. This tool takes: [%s].", strings.Join(names, ", "))
	}
	a.Limit = 100
	return a, json.Unmarshal(raw, &a)
}

// check reports whether a value is right, and what a right one is.
func (p param) check(value json.RawMessage) (want string, ok bool) {
	within := func(n int) bool { return p.min <= n && n <= p.max }
	switch p.kind {
	case "boolean":
		return "true or false", json.Unmarshal(value, new(bool)) == nil
	case "integer":
		var n int
		return fmt.Sprintf("a whole number from %d to %d", p.min, p.max), json.Unmarshal(value, &n) == nil && within(n)
	case "array":
		var items []string
		ok = json.Unmarshal(value, &items) == nil && within(len(items)) &&
			!slices.ContainsFunc(items, func(item string) bool { return item == "" || len(item) > maxPath })
		return fmt.Sprintf("a list of %d to %d texts", p.min, p.max), ok
	}
	var s string
	ok = json.Unmarshal(value, &s) == nil && within(utf8.RuneCountInString(s)) && !strings.ContainsRune(s, 0)
	if p.choices != nil {
		return "one of: " + strings.Join(p.choices, ", "), ok && slices.Contains(p.choices, s)
	}
	return fmt.Sprintf("a text of %d to %d characters", p.min, p.max), ok
}
