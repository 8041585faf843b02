package server

import (
	"regexp"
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
		"vue svelte astro":   {`(?m:^[ \t]*//.*)`, `(?s:<!--.*?-->)`}, // an attribute's value may be code
		"java csharp kotlin": {slashComments, `(?s:""".*?""")`, doubleQuoted, character},
		"php":                {slashComments, `#(?:[^[\n].*)?`, doubleQuoted, singleQuoted},
		"ruby":               {`#.*`, doubleQuoted, singleQuoted},
		"python":             {`#.*`, `(?s:""".*?"""|'''.*?''')`, doubleQuoted, singleQuoted},
	} {
		pattern := regexp.MustCompile(strings.Join(forms, "|"))
		for language := range strings.FieldsSeq(languages) {
			patterns[language] = pattern
		}
	}
	return patterns
})

// proseSpans returns the start and end of each comment and string, in order.
func proseSpans(path, text string) [][]int {
	if pattern := proseOf()[catalog.Language(path)]; pattern != nil {
		return pattern.FindAllStringIndex(text, -1)
	}
	return nil
}

// interpolated reports whether an offset in a string lies in braces that hold code.
func interpolated(language, text string, start, offset int) bool {
	prefix := text[max(0, start-2):start]
	fills := text[start] == '`' && language != "go" ||
		text[start] == '"' && (language == "rust" || language == "ruby" || language == "php" || language == "csharp" && strings.Contains(prefix, "$")) ||
		language == "python" && text[start] != '#' && strings.ContainsAny(prefix, "fFt")
	return fills && strings.Count(text[start:offset], "{") > strings.Count(text[start:offset], "}")
}

// Code returns a file's content with spaces in place of its comments and strings. Offsets and lines stay as they are.
func Code(path, text string) string {
	code := []byte(text)
	for _, span := range proseSpans(path, text) {
		for i := span[0]; i < span[1]; i++ {
			if code[i] != '\n' {
				code[i] = ' '
			}
		}
	}
	return string(code)
}
