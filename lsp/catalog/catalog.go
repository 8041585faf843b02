// Package catalog lists the language servers that are known without any settings.
package catalog

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Role is a kind of work that a server may be given.
type Role string

// The roles.
const (
	Diagnostics Role = "diagnostics"
	Semantic    Role = "semantic"
	Mutation    Role = "mutation"
)

// Dialect names the way to get a final answer from a server.
type Dialect string

// The dialects.
const (
	Unknown          Dialect = ""          // nothing is known about when it has finished
	Immediate        Dialect = "immediate" // its first diagnostics for a text are complete
	TypeScript       Dialect = "typescript"
	NativeTypeScript Dialect = "typescript-native"
	Vue              Dialect = "vue"
	Pyright          Dialect = "pyright"
	Gopls            Dialect = "gopls"
	Clangd           Dialect = "clangd"
	Rust             Dialect = "rust"
	Java             Dialect = "java"
	PHP              Dialect = "php"
	Ruby             Dialect = "ruby"
)

// Entry describes one server.
type Entry struct {
	ID         string
	Commands   []string // the names that its executable goes by, in order of preference
	Args       []string
	Extensions []string
	Roles      []Role
	Priority   int
	Dialect    Dialect
	Disabled   bool

	Recipe string // the recipe that installs it, if any
	Bin    string // its entry point in that recipe's folder
	// Install is the command by which a person installs a server that has no recipe.
	Install string

	Markers  []string // files that mark its root, strongest first; without any, the repository is the root
	Needs    []string // patterns of which one must match a file in the root, for a linter to join in
	Helper   string   // a program without which it checks very little
	Replaces string   // a server that has nothing to add when this one runs

	// In a project whose package.json depends on Framework, the server also takes the extensions in Adopts.
	Framework string
	Adopts    []string
}

// Has reports whether the server has the role.
func (e Entry) Has(role Role) bool { return slices.Contains(e.Roles, role) }

// Extension returns a file's extension as the catalog spells it.
func Extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

const scripts = ".ts .tsx .js .jsx .mjs .cjs .mts .cts"

func server(id, command, extensions string, options ...func(*Entry)) Entry {
	e := Entry{
		ID: id, Extensions: strings.Fields(extensions), Roles: []Role{Diagnostics, Semantic, Mutation},
		Markers: []string{"package.json", "pyproject.toml", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"},
	}
	words := strings.Fields(command)
	e.Commands, e.Args = strings.Split(words[0], "|"), words[1:]
	for _, option := range options {
		option(&e)
	}
	return e
}

func speaks(d Dialect, markers ...string) func(*Entry) {
	return func(e *Entry) { e.Dialect, e.Markers = d, markers }
}

func recipe(name, bin string) func(*Entry) {
	return func(e *Entry) { e.Recipe, e.Bin, e.Priority = name, bin, 100 }
}

// installedBy takes a command for every system, or one each for Linux, macOS and Windows.
func installedBy(commands ...string) func(*Entry) {
	return func(e *Entry) {
		e.Install = commands[min(map[string]int{"darwin": 1, "windows": 2}[runtime.GOOS], len(commands)-1)]
	}
}

func linter(needs ...string) func(*Entry) {
	return func(e *Entry) { e.Roles, e.Needs, e.Priority = []Role{Diagnostics}, needs, 0 }
}

// Entries returns a new copy of the catalog.
func Entries() []Entry {
	const (
		tsls = "node_modules/typescript-language-server/lib/cli.mjs"
		web  = "node_modules/vscode-langservers-extracted/bin/vscode-"
	)
	return []Entry{
		server("typescript", "typescript-language-server --stdio", scripts, speaks(TypeScript), recipe("typescript", tsls)),
		server("typescript-native", "tsgo --lsp --stdio", scripts, speaks(NativeTypeScript), recipe("typescript-native", "node_modules/typescript/bin/tsc"),
			func(e *Entry) { e.Disabled, e.Priority, e.Replaces = true, 105, "typescript" }),
		// Vue's types come from the TypeScript server with Vue's plugin. Vue's own server checks only the markup.
		server("vue", "typescript-language-server --stdio", ".vue", speaks(Vue), recipe("vue", tsls), func(e *Entry) {
			e.Priority, e.Replaces, e.Framework, e.Adopts = 110, "typescript", "vue", strings.Fields(scripts)
		}),
		server("vue-markup", "vue-language-server --stdio", ".vue", speaks(Immediate),
			recipe("vue", "node_modules/@vue/language-server/bin/vue-language-server.js"), linter()),
		server("pyright", "pyright-langserver --stdio", ".py .pyi", speaks(Pyright, "pyrightconfig.json", "pyproject.toml"),
			recipe("pyright", "node_modules/pyright/langserver.index.js")),
		server("gopls", "gopls", ".go", speaks(Gopls, "go.work", "go.mod"), recipe("gopls", "gopls")),
		server("yaml-language-server", "yaml-language-server --stdio", ".yaml .yml", speaks(Immediate),
			recipe("yaml", "node_modules/yaml-language-server/bin/yaml-language-server")),
		server("bash-language-server", "bash-language-server start", ".sh .bash", speaks(Immediate),
			recipe("bash", "node_modules/bash-language-server/out/cli.js"), func(e *Entry) { e.Helper = "shellcheck" }),
		server("json", "vscode-json-language-server --stdio", ".json .jsonc", speaks(Immediate), recipe("web", web+"json-language-server")),
		server("css", "vscode-css-language-server --stdio", ".css .scss .less", speaks(Immediate), recipe("web", web+"css-language-server")),
		server("html", "vscode-html-language-server --stdio", ".html .htm", speaks(Immediate), recipe("web", web+"html-language-server")),

		server("clangd", "clangd|clangd-22|clangd-21|clangd-20|clangd-19|clangd-18|clangd-17|clangd-16",
			".c .h .cc .cpp .cxx .hpp .hh .hxx .m .mm", speaks(Clangd), installedBy("sudo apt install clangd", "brew install llvm", "winget install LLVM.LLVM")),
		server("rust-analyzer", "rust-analyzer", ".rs", speaks(Rust, "Cargo.lock", "Cargo.toml"), installedBy("rustup component add rust-analyzer")),
		server("jdtls", "jdtls", ".java", speaks(Java), installedBy("conda install -c conda-forge jdtls", "brew install jdtls", "conda install -c conda-forge jdtls")),
		// It has no recipe because installing it means accepting its licence.
		server("intelephense", "intelephense --stdio", ".php .phtml .php3 .php4 .php5 .phps", speaks(PHP, "composer.json"), installedBy("npm install --global intelephense")),
		server("ruby-lsp", "ruby-lsp", ".rb .rake", speaks(Ruby, "Gemfile"), installedBy("gem install ruby-lsp"), func(e *Entry) { e.Priority = 1 }),
		server("csharp", "csharp-ls", ".cs .csx", installedBy("dotnet tool install --global csharp-ls")),

		server("biome", "biome lsp-proxy", ".js .jsx .ts .tsx .json .jsonc .css .graphql", linter("biome.json*")),
		server("tailwindcss", "tailwindcss-language-server --stdio", ".html .css .js .jsx .ts .tsx .vue .svelte .astro .mdx", linter("tailwind.config.*")),
		server("eslint", "vscode-eslint-language-server --stdio", ".js .jsx .ts .tsx .astro .html .mdx .vue .md .json .jsonc", linter("eslint.config.*", ".eslintrc*")),
		server("rubocop", "rubocop --lsp", ".rb .rake", linter()),
		server("ruff", "ruff server", ".py .pyi", speaks(Immediate, "pyproject.toml"), linter()),
		server("ty", "ty server", ".py .pyi"),
		server("sourcekit-lsp", "sourcekit-lsp", ".swift"),
		server("fsharp", "fsautocomplete", ".fs .fsi .fsx .fsscript"),
		server("kotlin-lsp", "kotlin-lsp.sh", ".kt .kts"),
		server("elixir-ls", "language_server.sh", ".ex .exs"),
		server("zls", "zls", ".zig .zon"),
		server("lua-language-server", "lua-language-server", ".lua"),
		server("prisma", "prisma-language-server --stdio", ".prisma"),
		server("dart", "dart language-server --protocol=lsp", ".dart"),
		server("ocaml-lsp", "ocamllsp", ".ml .mli"),
		server("terraform-ls", "terraform-ls serve", ".tf .tfvars"),
		server("texlab", "texlab", ".tex .bib"),
		server("gleam", "gleam lsp", ".gleam"),
		server("clojure-lsp", "clojure-lsp", ".clj .cljs .cljc .edn"),
		server("nixd", "nixd", ".nix"),
		server("tinymist", "tinymist", ".typ .typc"),
		server("haskell-language-server", "haskell-language-server-wrapper --lsp", ".hs .lhs .hs-boot"),
	}
}

// DialectOf recognises a known server by the command of a manual route.
func DialectOf(command string) (Dialect, bool) {
	name := strings.TrimSuffix(filepath.Base(command), ".exe")
	for _, e := range Entries() {
		if slices.Contains(e.Commands, name) {
			return e.Dialect, true
		}
	}
	return Unknown, false
}
