package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

var identifier = regexp.MustCompile(`\b[A-Za-z_]\w+`)

// pickWord returns a word of the code and one of its places. Each word is as likely as any other, so keywords do not dominate.
func pickWord(random *rand.Rand, name, text string) (word string, offset int) {
	words := slices.Compact(slices.Sorted(slices.Values(identifier.FindAllString(text, -1))))
	random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	for _, word := range words {
		if places := slices.DeleteFunc(server.Mentioned(name, text, word), func(m server.Mention) bool { return m.Prose }); len(places) > 0 {
			return word, pick(random, places).Offset
		}
	}
	return "", 0
}

// mutate makes one of the slips that an agent makes, or a harmless change.
func mutate(random *rand.Rand, name, text string) (edited, how string) {
	word, offset := pickWord(random, name, text)
	start, end := strings.LastIndexByte(text[:offset], '\n')+1, len(text)
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		end = offset + i + 1
	}
	line := strings.Count(text[:offset], "\n") + 1
	replace := func(with string) (string, string) {
		return text[:offset] + with + text[offset+len(word):], fmt.Sprintf("%s for %s on line %d", with, word, line)
	}
	switch random.IntN(6) {
	case 0:
		return text[:start] + text[end:], fmt.Sprint("delete line ", line)
	case 1:
		return text[:end] + text[start:], fmt.Sprint("repeat line ", line)
	case 2:
		return text[:start] + "\n" + text[start:], fmt.Sprint("an empty line before ", line)
	case 3:
		return replace(word + "x")
	case 4:
		return replace(`"text"`)
	}
	other, _ := pickWord(random, name, text)
	return replace(other)
}

var keywords = strings.Fields(`as async await bool break case catch char class const continue def default defer del delete do double elif else
	enum except explicit export extends extern false False finally float fn for friend from func function go if impl implements import in inline
	instanceof int interface is lambda let long loop map match mod move mut namespace new None not null of operator or and package pass private
	protected pub public raise range ref return select self Self short signed sizeof static struct super switch template this throw trait true
	True try type typedef typename typeof undefined union unsigned use using var virtual void where while with yield`)

// chooseRename returns a place and a new name. One time in eight that is a name which the file already uses.
func chooseRename(random *rand.Rand, name, text string, step int) (place arguments, newName string) {
	word, offset := pickWord(random, name, text)
	newName = fmt.Sprint(word, "_r", step)
	if random.IntN(8) == 0 {
		newName, _ = pickWord(random, name, text)
	}
	if word == "" || slices.Contains(keywords, word) || slices.Contains(keywords, newName) {
		return nil, ""
	}
	at := protocol.NewText(text, false).Position(offset)
	return arguments{"word": word, "line": at.Line + 1, "character": at.Character}, newName
}
