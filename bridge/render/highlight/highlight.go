// Package highlight sorts code and diffs into a few classes of text, which a page's style sheet colours.
// Colours are a nicety: whatever goes wrong, and whenever the context ends, the rest of the text comes back plain.
package highlight

import (
	"context"
	"strings"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

// maxBytes is the largest text that is coloured. A lexer copies it at four bytes to the character.
const maxBytes = 1 << 20

// Span is a run of text. Class is empty for plain text, or else one of "keyword", "type", "name", "string",
// "number", "comment", "added" and "removed".
type Span struct {
	Class string `json:"class,omitempty"`
	Text  string `json:"text"`
}

// Code colours a text in a language that is named as after a Markdown fence. The spans add up to the text exactly.
// Give ctx a deadline, since some texts take a lexer quadratic time.
func Code(ctx context.Context, language, text string) []Span {
	var lexer chroma.Lexer
	if language != "" && ctx.Err() == nil {
		lexer = lexers.Get(language)
	}
	return colour(ctx, lexer, text)
}

func colour(ctx context.Context, lexer chroma.Lexer, text string) (spans []Span) {
	start, end := 0, 0 // of the last span
	add := func(class string, size int) {
		if size == 0 {
			return
		}
		if len(spans) == 0 || spans[len(spans)-1].Class != class {
			spans, start = append(spans, Span{Class: class}), end
		}
		end += size
		spans[len(spans)-1].Text = text[start:end]
	}
	defer func() {
		_ = recover() // how a lexer reports an error once it has begun
		add("", len(text)-end)
	}()
	if lexer == nil || len(text) > maxBytes || ctx.Err() != nil {
		return nil
	}
	tokens, err := lexer.Tokenise(text, chroma.WithEnsureLF(false))
	if err != nil {
		return nil
	}
	for token := range tokens {
		// A lexer may add a last line end, and replaces bytes that are not UTF-8.
		value := token.Value[:min(len(token.Value), len(text)-end)]
		if ctx.Err() != nil || !strings.HasPrefix(text[end:], value) {
			break
		}
		add(classOf(token.Type), len(value))
	}
	return spans
}

func classOf(t chroma.TokenType) string {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t == chroma.NameTag, t.InSubCategory(chroma.NameBuiltin):
		return "type"
	case t == chroma.KeywordConstant, t == chroma.NameConstant, t.InSubCategory(chroma.LiteralNumber):
		return "number"
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.CommentPreproc, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return "keyword"
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameAttribute, t == chroma.NameDecorator:
		return "name"
	case t.InSubCategory(chroma.LiteralString), t == chroma.CommentPreprocFile:
		return "string"
	case t.InCategory(chroma.Comment):
		return "comment"
	case t == chroma.GenericInserted:
		return "added"
	case t == chroma.GenericDeleted:
		return "removed"
	default:
		return ""
	}
}
