package codex

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const maxParsed = 128 << 10 // of a command

// script takes the model's command out of Codex's `/bin/bash -lc '…'`. The model can name another shell,
// which is itself a program to approve, so only the system's are left out.
func script(command string) string {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil || len(words) == 3 || !literal(word) {
			return command
		}
		fields, err := expand.Fields(&expand.Config{}, word)
		if err != nil || len(fields) != 1 {
			return command
		}
		words = append(words, fields[0])
	}
	if len(words) != 3 || words[1] != "-lc" && words[1] != "-c" {
		return command
	}
	dir, shell := path.Split(words[0])
	if dir != "/bin/" && dir != "/usr/bin/" || !slices.Contains([]string{"sh", "bash", "zsh"}, shell) {
		return command
	}
	return words[2]
}

func literal(word *syntax.Word) bool {
	plain := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			plain = false
		}
		return plain
	})
	return plain
}

// simpleCommands splits a script into its simple commands, each word as far as it is known without running anything.
func simpleCommands(script string) ([][]string, error) {
	if len(script) > maxParsed {
		return nil, errors.New("the command is too long")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var commands [][]string
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, known(word.Parts))
			}
			commands = append(commands, words)
		}
	}
	return commands, nil
}

// known is as much of a word's beginning as is known without running anything.
func known(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(known(part.Parts))
		case *syntax.ParamExp:
			if part.Param == nil || part.Param.Value != "HOME" {
				return text.String()
			}
			text.WriteString("~")
		default:
			return text.String()
		}
	}
	return text.String()
}
