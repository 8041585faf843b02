package server

import (
	"regexp"
	"sort"
	"strings"
	"sync"

	"linco-tray/lsp/catalog"
)

const (
	slashComments = `//.*|(?s:/\*.*?\*/)`
	doubleQuoted  = `"(?:\\.|[^"\\\n])*"`
	singleQuoted  = `'(?:\\.|[^'\\\n])*'`
	character     = `'(?:\\[^'\n]*|\\'|[^'\\])'`
	backQuoted    = "`[^`]*`"
)

// The comments and strings of each family of languages. Where one of these errs, it mostly takes prose for code.
var proseOf = sync.OnceValue(func() map[string]*regexp.Regexp {
	patterns := map[string]*regexp.Regexp{}
	for languages, forms := range map[string][]string{
		"go":                                   {slashComments, doubleQuoted, character, backQuoted},
		"rust c cpp objective-c objective-cpp": {slashComments, doubleQuoted, character, `(?m:^[ \t]*#[ \t]*include.*)`},
		"typescript typescriptreact javascript javascriptreact": {`\\.`, slashComments, doubleQuoted, singleQuoted, backQuoted},
		"vue svelte astro": {`(?m:^[ \t]*//.*)`, `(?s:<!--.*?-->)`}, // an attribute's value may be code
		"python":           {`#.*`, `(?s:""".*?"""|'''.*?''')`, doubleQuoted, singleQuoted},
	} {
		pattern := regexp.MustCompile(strings.Join(forms, "|"))
		for language := range strings.FieldsSeq(languages) {
			patterns[language] = pattern
		}
	}
	return patterns
})

// prose returns a test of whether an offset lies in a comment, or in a string and outside its braces.
func prose(path, text string) func(offset int) bool {
	var spans [][]int
	language := catalog.Language(path)
	if pattern := proseOf()[language]; pattern != nil {
		spans = pattern.FindAllStringIndex(text, -1)
	}
	return func(offset int) bool {
		i := sort.Search(len(spans), func(i int) bool { return spans[i][1] > offset })
		if i == len(spans) || spans[i][0] > offset {
			return false
		}
		start := spans[i][0]
		fills := text[start] == '`' && language != "go" || text[start] == '"' && language == "rust" ||
			language == "python" && text[start] != '#' && strings.ContainsAny(text[max(0, start-2):start], "fFt")
		return !fills || strings.Count(text[start:offset], "{") <= strings.Count(text[start:offset], "}")
	}
}
