package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// examples are those documentation tests of a file that hold a word.
type examples struct {
	// code has each of them in a module of its own, and can follow any file of their library.
	code string
	// offsets leads from each place of the word in the file to that in the code. It lacks the examples' own comments and strings.
	offsets map[int]int
}

// A docLine is a line of documentation, without the marks of its comment.
type docLine struct {
	text   string
	offset int
}

// findExamples reads the documentation in a source file of a library, or in a Markdown file that one includes.
func findExamples(text string, markdown bool, word, library string) *examples {
	e := &examples{offsets: map[int]int{}}
	if library == "" {
		return e
	}
	var code strings.Builder
	for _, doc := range documentation(text, markdown) {
		for _, block := range codeBlocks(doc) {
			var body []byte
			var inFile []int // for each byte of the body
			for _, line := range block {
				if rest := strings.TrimLeft(line.text, " \t"); strings.HasPrefix(rest+" ", "# ") { // hidden from readers
					line = docLine{rest[1:], line.offset + len(line.text) - len(rest) + 1}
				}
				body = append(append(body, line.text...), '\n')
				for i := range len(line.text) + 1 {
					inFile = append(inFile, line.offset+i)
				}
			}
			mentions := slices.DeleteFunc(server.Mentioned("example.rs", string(body), word), func(m server.Mention) bool { return m.Prose })
			if len(mentions) == 0 {
				continue
			}
			fmt.Fprintf(&code, "\nmod linco_example_%d { extern crate self as %s; fn linco_example() {\n", code.Len(), library)
			for _, m := range mentions {
				e.offsets[inFile[m.Offset]] = code.Len() + m.Offset
			}
			fmt.Fprintf(&code, "%s} }\n", body)
		}
	}
	e.code = code.String()
	return e
}

var (
	lineDoc  = pattern(`^\s*//[/!] ?`)
	blockDoc = pattern(`^\s*/\*[*!] ?`)
	starred  = pattern(`^(?:\s*\* ?)?`)
)

// documentation returns the lines of each documentation comment. A Markdown file is one such text.
func documentation(text string, markdown bool) (docs [][]docLine) {
	var doc []docLine
	offset, inBlock := len(text)-len(strings.TrimPrefix(text, protocol.BOM)), false
	for whole := range strings.Lines(text[offset:]) {
		line, mark := strings.TrimRight(whole, "\r\n"), ""
		switch {
		case markdown:
		case inBlock || blockDoc().MatchString(line):
			var ends bool
			line, _, ends = strings.Cut(line, "*/")
			mark, inBlock = cmp.Or(blockDoc().FindString(line), starred().FindString(line)), !ends
		case lineDoc().MatchString(line):
			mark = lineDoc().FindString(line)
		case !strings.HasPrefix(strings.TrimSpace(line), "#"): // an attribute can stand between two lines of one comment
			docs, doc = append(docs, doc), nil
			fallthrough
		default:
			mark = line
		}
		doc, offset = append(doc, docLine{line[len(mark):], offset + len(mark)}), offset+len(whole)
	}
	return append(docs, doc)
}

var (
	fence = pattern("^\\s*(```+|~~~+)([^`]*)$")
	// rustFence matches the words after a fence with which rustdoc compiles the block.
	rustFence = pattern(`^(?:[\s,]|no_run|should_panic|compile_fail|test_harness|standalone_crate|edition\d+|E\d{4}|ignore-[\w-]+)*$|\brust\b`)
)

// codeBlocks returns the blocks of a documentation text that rustdoc compiles: the fenced ones and the indented ones.
func codeBlocks(doc []docLine) (blocks [][]docLine) {
	blank := func(i int) bool { return i < 0 || strings.TrimSpace(doc[i].text) == "" }
	indented := func(i int) bool {
		return strings.HasPrefix(doc[i].text, "    ") || strings.HasPrefix(doc[i].text, "\t")
	}
	for i := 0; i < len(doc); i++ {
		start := i
		if opening := fence().FindStringSubmatch(doc[i].text); opening != nil {
			for i++; i < len(doc) && !strings.HasPrefix(strings.TrimSpace(doc[i].text), opening[1]); {
				i++
			}
			if rustFence().MatchString(opening[2]) && !slices.Contains(strings.Fields(strings.ReplaceAll(opening[2], ",", " ")), "ignore") {
				blocks = append(blocks, doc[start+1:i])
			}
		} else if indented(i) && blank(i-1) {
			for i+1 < len(doc) && (indented(i+1) || blank(i+1)) {
				i++
			}
			blocks = append(blocks, doc[start:i+1])
		}
	}
	return blocks
}
