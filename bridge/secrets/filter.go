package secrets

import (
	"reflect"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

const readAtComputer = "Part of this is a credential, and is hidden here. The computer shows all of it."

// filter is a reply through which no known secret passes. A file is not looked into: it was asked for by name.
type filter struct {
	*Known
	next           channel.Reply
	project        string
	text, thinking stream
	begun          bool
}

// Filter implements chat.Deps.Filter.
func (k *Known) Filter(_ channel.Address, project string, next channel.Reply) channel.Reply {
	return &filter{Known: k, next: next, project: project}
}

func (f *filter) Send(e event.Event) {
	if !f.begun {
		f.refresh(f.project)
		f.begun = true
	}
	switch e := e.(type) {
	case event.Text:
		f.sendThinking("", true)
		f.sendText(e.Delta, false)
		return
	case event.Thinking:
		f.sendThinking(e.Delta, false)
		return
	case event.Loaded:
		f.project = e.Workspace
		f.refresh(f.project)
	case event.Moved:
		f.project = e.Dir
		f.refresh(f.project)
	case event.Result:
		if dir := quotedProject(e); !paths.Foreign(dir, f.project) {
			f.refresh(dir)
		}
	case event.ToolResult: // the step may have made a new one
		f.refresh(f.project)
	case event.ToolCall, event.End: // only these end a running text: anything else may come in the middle of a word
		f.sendThinking("", true)
		f.sendText("", true)
	}
	hidden, changed := f.matcher.Load().hideIn(reflect.ValueOf(e))
	if e = hidden.Interface().(event.Event); changed {
		if asked, ok := e.(event.Asked); ok {
			if asked.Request.Detail != "" {
				asked.Request.Detail += "\n"
			}
			asked.Request.Detail += readAtComputer
			e = asked
		}
	}
	f.next.Send(e)
}

// quotedProject returns the project whose conversations a result quotes, which need not be the chat's.
func quotedProject(result event.Result) string {
	switch data := result.Data.(type) {
	case event.Rounds:
		return data.Dir
	case event.Conversations:
		return data.Dir
	}
	return ""
}

func (f *filter) sendText(delta string, last bool) {
	if shown := f.text.next(f.matcher.Load(), delta, last); shown != "" {
		f.next.Send(event.Text{Delta: shown})
	}
}

func (f *filter) sendThinking(delta string, last bool) {
	if shown := f.thinking.next(f.matcher.Load(), delta, last); shown != "" {
		f.next.Send(event.Thinking{Delta: shown})
	}
}

// hideIn returns a value, or a copy of it with the secrets hidden in all its strings. It goes by reflection, so that a
// new event or field cannot be forgotten.
func (m *matcher) hideIn(v reflect.Value) (_ reflect.Value, changed bool) {
	switch v.Kind() {
	case reflect.String:
		if text := m.hide(v.String()); text != v.String() {
			return reflect.ValueOf(text).Convert(v.Type()), true
		}
	case reflect.Interface:
		if !v.IsNil() && v.NumMethod() == 0 { // one with methods is a file's content
			return m.hideIn(v.Elem())
		}
	case reflect.Pointer:
		if inner, changed := m.hideIn(v.Elem()); changed {
			v = reflect.New(inner.Type())
			v.Elem().Set(inner)
			return v, true
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() && v.Type().Field(i).Name != "Base64" {
				if inner, ok := m.hideIn(field); ok {
					if !changed {
						v, changed = copyOf(v), true
					}
					v.Field(i).Set(inner)
				}
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			if inner, ok := m.hideIn(v.Index(i)); ok {
				if !changed {
					v, changed = copyOf(v), true
				}
				v.Index(i).Set(inner)
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if inner, ok := m.hideIn(value); ok {
				if !changed {
					v, changed = copyOf(v), true
				}
				v.SetMapIndex(key, inner)
			}
		}
	}
	return v, changed
}

// copyOf copies a struct, a slice or a map, so that it can be changed while others still hold the original.
func copyOf(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Slice:
		return reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v)
	case reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, value)
		}
		return copied
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}
