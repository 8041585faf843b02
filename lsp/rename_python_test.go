package lsp_test

import (
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestAPythonRenameTakesOverridesAlong(t *testing.T) {
	marked := files{
		"pyproject.toml": "",
		"base.py": "class Base:\n    @kind = 'base'\n    def __init__(self):\n        self.@count = 0\n" +
			"    def @check(self, @strict=False):\n        return self.@kind\n    def run(self):\n        return self.@check(@strict=True), self.@count\n",
		"sub.py": "import base\nclass Middle(base.Base): ...\nclass Sub(\n    Middle,\n):\n    @kind = 'sub'\n    def __init__(self):\n        self.@count = 5\n" +
			"    def @check(\n        self, @strict=False\n    ):\n        return @strict\nSub().@check(), Sub.@kind\n",
		"sibling.py": "from base import Base as Root\nclass Sibling(Root):\n    def @check(self, @strict=False): ...\n",
		"mixin.py":   "from base import Base\nclass Mixin:\n    def @check(self, @strict=False): ...\nclass Mixed(Mixin, Base): ...\n",
		"apart.py":   "class Apart:\n    kind = count = 1\n    def check(self, strict): ...\nApart().check(strict=Apart.kind + Apart().count)\n",
	}
	w := newWorld(t, nil, setup{})
	w.install("pyright")
	for _, c := range []struct{ file, name string }{
		{"base.py", "check"}, {"sub.py", "check"}, {"base.py", "kind"}, {"base.py", "count"}, {"base.py", "strict"},
	} {
		w.writeAll(unmarked(marked))
		w.wantRenamed(marked, c.file, c.name, "other")
	}
	w.writeAll(unmarked(marked))
	w.wantPlaces("lsp_references", "base.py", "check", "base.py:8 sub.py:13")
}

func TestAPythonRenameJoinsTheTypesOfOneValue(t *testing.T) {
	marked := files{
		"a.py": "class A:\n    def @speak(self): ...\n", "b.py": "class B:\n    def @speak(self): ...\nB().@speak()\n",
		"use.py": "from a import A\nfrom b import B\ndef f(x: A | B):\n    x.@speak()\n",
	}
	w := newWorld(t, unmarked(marked), setup{})
	w.install("pyright")
	w.wantRenamed(marked, "a.py", "speak", "say")
}

func TestAPythonRenameKnowsPositionalParametersAndBasesInVariables(t *testing.T) {
	marked := files{
		"lib.py": "import typing\nclass Codec(typing.Protocol):\n    def dump(self, @value, /): ...\nclass Base:\n    def @sign(self): ...\n",
		"use.py": "from lib import Base\nclass Json:\n    def dump(self, value): ...\ndef make(kind: type[Base]):\n    class Sub(kind):\n        def @sign(self): ...\n",
	}
	w := newWorld(t, unmarked(marked), setup{})
	w.install("pyright")
	w.wantRenamed(marked, "lib.py", "value", "other")
	w.writeAll(unmarked(marked))
	w.wantRenamed(marked, "lib.py", "sign", "seal")
}

func TestAPythonRenameDoubtsWhatGoesByName(t *testing.T) {
	w := newWorld(t, files{
		"lib.py": "import threading, typing\nclass Job(threading.Thread):\n    def run(self): ...\n    def __len__(self): return 0\n" +
			"class Sized(typing.Protocol):\n    def size(self): ...\n" +
			"def cost(amount, **more):\n    '''\n    >>> cost(1)\n    '''\n    spare = spare2 = 1\n    return spare\ndef tax(): ...\n" +
			"class Base:\n    def first2(self): ...\n",
		"use.py": "import lib\nclass Box:\n    def size(self): ...\ngetattr(lib, 'tax')\nlib.cost(**{'amount': 1})\n" +
			"class Sub(lib.Base):\n    def first(self): ...\ndef test_it(tmp_path): ...\n",
	}, setup{})
	w.install("pyright")
	for _, c := range [][3]string{
		{"lib.py", "run", "lib.py:3"}, {"lib.py", "__len__", "lib.py:4"}, {"lib.py", "size", "use.py:3"}, {"lib.py", "cost", "lib.py:9"},
		{"lib.py", "tax", "use.py:4"}, {"lib.py", "amount", "use.py:5"}, {"lib.py", "spare", "lib.py:11"},
		{"use.py", "first", "lib.py:15"}, {"use.py", "tmp_path", "use.py:8"},
	} {
		w.wantLeftOver(c[0], c[1], c[2])
	}
}

func TestAPythonRenameGoesThroughAReExportAndQuotedTypes(t *testing.T) {
	marked := files{
		"pkg/cart.py":     "import typing\n@Cart = typing.NewType('@Cart', int)\ndef f(x):\n    return typing.cast('list[@Cart]', x)\n",
		"pkg/__init__.py": "from .cart import @Cart as @Cart\n", "use.py": "import pkg\npkg.@Cart()\n",
	}
	w := newWorld(t, unmarked(marked), setup{})
	w.install("pyright")
	r := w.rename(object{"filePath": "pkg/__init__.py", "line": 1, "character": len("from .cart import Cart as "), "newName": "Bag"})
	need.Equal(t, r.Mutation.Status, "applied")
	for name, text := range marked {
		need.Equal(t, w.read(name), strings.ReplaceAll(text, "@Cart", "Bag"))
	}
}
