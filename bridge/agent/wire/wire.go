// Package wire reads and writes the shapes of JSON that several agents have in common.
package wire

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

// Chosen returns the answer to one question of a request, if it has one.
func Chosen(a approval.Answer, question int) []string {
	if !a.Allowed() || question >= len(a.Choices) {
		return []string{}
	}
	return a.Choices[question]
}

// Question reads a question in the shape that agents share: question, options with label and description, multiSelect.
func Question(q gjson.Result) approval.Question {
	question := approval.Question{Text: q.Get("question").Str, Multi: q.Get("multiSelect").Bool()}
	for _, o := range q.Get("options").Array() {
		question.Options = append(question.Options, approval.Option{Label: o.Get("label").Str, Description: o.Get("description").Str, Preview: o.Get("preview").Str})
	}
	return question
}

// Text joins the text blocks of a message's or a tool result's content.
func Text(content gjson.Result) string {
	return strings.Join(Strings(content.Get(`#(type=="text")#.text`)), "\n")
}

// Strings reads a JSON list of strings.
func Strings(list gjson.Result) []string {
	var all []string
	for _, s := range list.Array() {
		all = append(all, s.Str)
	}
	return all
}

// Input is what a tool step shows of its arguments: the command if there is one, or else all of them.
// Beside a path, a command is a file tool's own, such as "view".
func Input(args gjson.Result) string {
	if command := args.Get("command").Str; command != "" && !args.Get("path").Exists() {
		return command
	}
	return args.Raw
}

// OrNull is for the JSON of a setting that null resets.
func OrNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// Base64 reads an image for an agent that takes them inline.
func Base64(image agent.Image) (string, error) {
	data, err := os.ReadFile(image.Path)
	if err != nil {
		return "", fmt.Errorf("The image %s could not be read. Send it again.", filepath.Base(image.Path))
	}
	return base64.StdEncoding.EncodeToString(data), nil
}

// CommandLine writes the prompt that runs an agent's command. The agent would read the file that an `@path` in the
// arguments names, and run a "!`command`", both unasked. Zero-width spaces keep them text.
func CommandLine(name, arguments string) string {
	var line strings.Builder
	previous := ' '
	for _, r := range arguments {
		if r == '@' && !isWordCharacter(previous) || r == '`' && previous == '!' {
			line.WriteString("\u200b" + string(r) + "\u200b")
		} else {
			line.WriteRune(r)
		}
		previous = r
	}
	return strings.TrimSpace("/" + name + " " + line.String())
}

func isWordCharacter(r rune) bool {
	return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// UnixTime reads a time in seconds. It is zero if there is none.
func UnixTime(seconds gjson.Result) time.Time {
	if seconds.Int() == 0 {
		return time.Time{}
	}
	return time.Unix(seconds.Int(), 0)
}
