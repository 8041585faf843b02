package catalog

import (
	"path/filepath"
	"strings"
)

// languages holds the extensions that differ from their language's id.
const languages = " .ts=typescript .mts=typescript .cts=typescript .tsx=typescriptreact .js=javascript .mjs=javascript" +
	" .cjs=javascript .jsx=javascriptreact .py=python .pyi=python .rs=rust .h=c .cc=cpp .cxx=cpp .hpp=cpp .hh=cpp .hxx=cpp" +
	" .m=objective-c .mm=objective-cpp .sh=shellscript .bash=shellscript .yml=yaml .htm=html .md=markdown .rb=ruby .rake=ruby" +
	" .cs=csharp .csx=csharp .fs=fsharp .fsi=fsharp .fsx=fsharp .fsscript=fsharp .kt=kotlin .kts=kotlin .ex=elixir .exs=elixir" +
	" .zon=zig .phtml=php .php3=php .php4=php .php5=php .phps=php .ml=ocaml .mli=ocaml .tf=terraform .tfvars=terraform" +
	" .tex=latex .bib=bibtex .clj=clojure .cljc=clojure .edn=clojure .cljs=clojurescript .typ=typst .typc=typst" +
	" .hs=haskell .hs-boot=haskell .lhs=lhaskell "

// Language returns the id by which servers know a file's language.
func Language(path string) string {
	ext, name := Extension(path), filepath.Base(path)
	if ext == ".json" && (strings.HasPrefix(name, "tsconfig") || strings.HasPrefix(name, "jsconfig") || filepath.Base(filepath.Dir(path)) == ".vscode") {
		return "jsonc" // these may hold comments
	}
	if _, rest, found := strings.Cut(languages, " "+ext+"="); found {
		id, _, _ := strings.Cut(rest, " ")
		return id
	}
	return strings.TrimPrefix(ext, ".")
}
