package server

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
)

// Python reads the name of a file's encoding from a comment on one of its first two lines.
var pythonEncoding = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)`)
})

// withEncoding adds what a server cannot find, because the protocol carries only Unicode: in what it was sent, each
// byte that is not UTF-8 had become a replacement character.
func withEncoding(doc *Doc, report *Report) *Report {
	raw := doc.Text.Raw
	if report == nil || utf8.ValidString(raw) {
		return report
	}
	language, doubt := catalog.Language(doc.Path), "The file is not UTF-8, so the server may not see what the compiler does. Save it as UTF-8."
	if language == "python" {
		declared := pythonEncoding().FindStringSubmatch(raw)
		if declared != nil {
			switch name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(declared[1])); name {
			case "latin1", "iso88591", "iso885915": // every byte is a character
				return report
			case "utf8", "ascii":
			default:
				return report.doubted(doubt)
			}
		}
	}
	switch language {
	case "go", "python", "rust":
		offset := 0
		for r, size := utf8.DecodeRuneInString(raw); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRuneInString(raw[offset:]) {
			offset += size
		}
		at := doc.Text.Position(offset)
		return report.with(newReport([]protocol.Diagnostic{{
			Range: protocol.Range{Start: at, End: at}, Severity: protocol.Error, Source: "encoding",
			Message: "This byte is not valid UTF-8, so the compiler refuses the file. Save it as UTF-8.",
		}})).doubted(report.Doubt)
	case "typescript", "typescriptreact", "javascript", "javascriptreact", "c", "cpp", "php", "csharp", "shellscript":
		if !strings.HasPrefix(raw, "\xff\xfe") && !strings.HasPrefix(raw, "\xfe\xff") { // UTF-16
			return report // their compilers take any byte in a comment or a string
		}
	}
	return report.doubted(doubt)
}
