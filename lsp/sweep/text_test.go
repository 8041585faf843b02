package sweep

import (
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// at returns a file, and the offset of the first "name" in it.
func at(path, text string) (*file, int) {
	return &file{path: path, text: protocol.NewText(text, true)}, strings.Index(text, "name")
}

func TestHowAPythonNameIsReached(t *testing.T) {
	for text, want := range map[string]reach{
		"def name(): ...": topLevel, "class A: ...\nif x:\n    name = 1": topLevel, "class A:\n    def name(self): ...": member,
		"class A:\n  def f(self):\n    self.name = 1": member, "def f():\n  class A:\n    name = 1": member,
		"def f(\n    a=g(1),\n    name=1,\n): ...": parameter, "async def f(name): ...": parameter,
		"class A:\n  def f(\n    self,\n  ):\n    '''\ntext\n'''\n    name = 1": local, "def f():\n  (name, b) = g()": local,
		"def f(name=(1, 2), /): ...": local, "def f(**name): ...": local, "def f(a, /, name=1/2): ...": parameter, "def f(*, name): ...": parameter,
	} {
		got, _ := pythonReach(at("a.py", text))
		need.Equal(t, got, want, text)
	}
}

func TestAClassesBases(t *testing.T) {
	f, offset := at("a.py", "class name[T: (A, B)](\n  m.Base,  # Old\n  Generic[T, U], metaclass=M,\n): x = f(C)")
	var bases []string
	for _, offset := range baseNames(f.code(), offset) {
		bases = append(bases, protocol.Widen(f.code(), offset, offset))
	}
	need.Equal(t, bases, []string{"Base", "Generic"})
}

func TestWhatTheTextAroundANameShows(t *testing.T) {
	shorthand := func(f *file, offset int) bool { return looksShorthand(f.code(), offset, 4) }
	imported := func(f *file, offset int) bool { return inImport(f.code(), offset) }
	declares := func(f *file, offset int) bool { return declaresFunction(f.code(), offset, 4) }
	example := func(f *file, offset int) bool {
		e := findExamples(f.text.Raw, false, "name", "shop")
		inCode, found := e.offsets[offset]
		return found && strings.HasPrefix(e.code[inCode:], "name")
	}
	lookup := func(f *file, _ int) bool {
		m := server.Mentioned(f.path, f.text.Raw, "name")[0]
		return namesSymbols(f.text.Raw, m.Start, m.End)
	}
	for _, c := range []struct {
		test    func(*file, int) bool
		yes, no []string
	}{
		{shorthand, []string{"f({ a, /* } */ name })", "const { name = 1 } = o"}, []string{"f(a, name, b)", "{ name: 1 }", "enum E { name }", "`${name}`"}},
		{imported, []string{"import a, {\n b, // c\n name } from 'm'", "export { name } from 'm'", "from m import (\n name)", "from m import a, name"},
			[]string{"export const o = { name }", "import a from 'm'\nname()"}},
		{func(f *file, offset int) bool { return takenFrom(f.code(), offset, "m") }, []string{"from a.m import b, name", "from m import (\n name)", "a.m.name"},
			[]string{"from am import name", "import m\nname", "m.a.name"}},
		{declares, []string{"function name() {}", "class A { name(f: () => void): void }"}, []string{"name(a)", "if (a.name()) {}", "x ? name(): 1"}},
		{example, []string{
			"/// ```\n/// name()", "\uFEFF//! ~~~rust,no_run\r\n#[cfg(a)]\r\n//! # name()\r\n", "/// Like so:\n///\n///     name()", "/**\n * ```\n * name()\n * ``` */",
		}, []string{
			"/// ```\n/// ```\n/// name", "/// ```console\n/// name", "/// ```rust,ignore\n/// name", "// ```\n// name", "/// ```\n/// f(\"name\")",
			"/// ```\nfn f() {}\n/// name", "/// A\n///     name",
		}},
		{func(f *file, offset int) bool { return inUse(f.text.Raw[:offset]) }, []string{"use a::name;", "pub(crate) use a::{\n b::{c},\n name};"},
			[]string{"use a::b;\nname()", "// we use name", "reuse name"}},
		{func(f *file, offset int) bool { field, _ := rustMember(f.code(), offset, 4); return field }, []string{"a.name + 1", "E::V { b: 1, name: 2 }"},
			[]string{"a.name()", "a.name::<T>()", "S { a: name }", "S { name::f() }", "m! { name: f }", "0..name", "fn f() -> name"}},
		{lookup, []string{"spy(o, 'name')", "patch('m.name')", "each('a, name')"}, []string{"describe('name', f)", "f('the name')", "require('name')", "  'name'\n"}},
	} {
		for want, texts := range map[bool][]string{true: c.yes, false: c.no} {
			for _, text := range texts {
				need.Equal(t, c.test(at("a.ts", text)), want, text)
			}
		}
	}
}

func FuzzNoTextCrashesTheReaders(f *testing.F) {
	f.Add("class A(B):\n  @fixture\n  def f(name): self.name\n")
	f.Add("export const a = { name, b: `${name}` }")
	f.Add("/** ```\n# name\n``` */\n///\n///     name")
	f.Fuzz(func(_ *testing.T, text string) {
		findExamples(text, false, "name", "shop")
		findExamples(text, true, "name", "shop")
		for _, path := range []string{"a.py", "a.ts"} {
			source, _ := at(path, text)
			for _, m := range server.Mentioned(path, text, "name") {
				code := source.code()
				how, _ := pythonReach(source, m.Offset)
				owner(source, m.Offset, how)
				calledByName(code, m.Offset, how)
				baseNames(code, m.Offset)
				holder(code, m.Offset)
				isKey(code, m.Offset, 4)
				rustMember(code, m.Offset, 4)
				_ = inMacro(code, m.Offset)
				inImport(code, m.Offset)
				_ = declaresFunction(code, m.Offset, 4)
				namesSymbols(text, m.Start, m.End)
			}
		}
	})
}
