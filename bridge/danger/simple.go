package danger

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse reads shell source, within the limits.
func parse(text string) (*syntax.File, error) {
	if len(text) > maxCommand {
		return nil, errors.New("the command is too long")
	}
	return syntax.NewParser().Parse(shallow{strings.NewReader(text)}, "")
}

// Simple splits shell source into its simple commands, with each word as far as it is known without running anything.
func Simple(script string) (commands [][]string, err error) {
	file, err := parse(script)
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				words[i], _, _ = strings.Cut(new(scan).word(word), unknown)
			}
			commands = append(commands, words)
		}
	}
	return commands, nil
}

// shellFolders are where a system, Homebrew, MacPorts and NixOS install a login shell.
const shellFolders = "/bin/ /usr/bin/ /usr/local/bin/ /opt/homebrew/bin/ /opt/local/bin/ /run/current-system/sw/bin/"

// Unwrap returns the script of `/bin/bash -lc '…'`, and any other command as it is. A shell that is not the system's
// is itself a program to approve, so it stays.
func Unwrap(command string) string {
	file, err := parse(command)
	if err != nil || len(file.Stmts) != 1 || len(file.Stmts[0].Redirs) > 0 || file.Stmts[0].Background || file.Stmts[0].Negated {
		return command
	}
	words := plainWords(file.Stmts[0].Cmd)
	if len(words) != 3 || strings.Contains(words[2], unknown) || !oneOf(words[1], "-lc -c") {
		return command
	}
	if dir, shell := path.Split(words[0]); !oneOf(dir, shellFolders) || !oneOf(shell, "sh bash zsh") {
		return command
	}
	return words[2]
}

// plainWords returns the words of a simple command that sets and expands no variable and substitutes no command, or else nil.
func plainWords(cmd syntax.Command) []string {
	call, ok := cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || slices.ContainsFunc(call.Args, func(w *syntax.Word) bool { return !plain(w.Parts) }) {
		return nil
	}
	return new(scan).words(call.Args)
}

func plain(parts []syntax.WordPart) bool {
	return !slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			return false
		case *syntax.DblQuoted:
			return !plain(part.Parts) && (len(part.Parts) != 1 || !isQuotedText(part.Parts[0]))
		}
		return true
	})
}

// isQuotedText reports whether a part is $(cat <<'END' … END), which is how agents write a long commit message.
func isQuotedText(part syntax.WordPart) bool {
	sub, ok := part.(*syntax.CmdSubst)
	if !ok || len(sub.Stmts) != 1 || len(sub.Stmts[0].Redirs) != 1 {
		return false
	}
	call, ok := sub.Stmts[0].Cmd.(*syntax.CallExpr)
	text := sub.Stmts[0].Redirs[0].Hdoc
	return ok && len(call.Assigns) == 0 && len(call.Args) == 1 && call.Args[0].Lit() == "cat" &&
		text != nil && text.Lit() != "" && !strings.HasPrefix(strings.TrimLeft(text.Lit(), "\t"), "-")
}

// Printed returns the files of a command that does nothing but print them or some of their lines, and otherwise nil.
func Printed(command string) (files []string) {
	file, err := parse(command)
	if err != nil || len(file.Stmts) != 1 || len(file.Stmts[0].Redirs) > 0 || file.Stmts[0].Background {
		return nil
	}
	words := plainWords(file.Stmts[0].Cmd)
	lines := func(word, around string) bool { return word != "" && strings.Trim(word, "0123456789,"+around) == "" }
	switch {
	case len(words) > 3 && words[0] == "sed" && words[1] == "-n" && lines(words[2], "p"),
		len(words) > 3 && oneOf(words[0], "head tail") && words[1] == "-n" && lines(words[2], "+"):
		files = words[3:]
	case len(words) > 1 && oneOf(words[0], "cat head tail nl"):
		files = words[1:]
	}
	if slices.ContainsFunc(files, func(name string) bool {
		return name == "" || name[0] == '-' || strings.ContainsAny(name, "*?[{~"+unknown)
	}) {
		return nil
	}
	return files
}
