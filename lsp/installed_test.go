//go:build unix

package lsp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/lsp/fault"
)

// TestJavaAndPHP runs servers that users install themselves. In lib and main, %s stands for parameters and arguments.
func TestJavaAndPHP(t *testing.T) {
	need.Slow(t)
	for _, c := range []struct {
		id, libName, lib, mainName, main, extra string
		env                                     func(*testing.T) []string
		judge                                   []string
	}{
		{
			"jdtls", "src/shop/Lib.java", "package shop;\npublic class Lib { public static int addOne(int n%s) { return n; } }\n",
			"src/shop/Main.java", "package shop;\npublic class Main { int start() { return Lib.addOne(%s); } }\n", ", int more",
			func(t *testing.T) []string {
				dir := condaPrograms(t, "jdtls-1.57.0", "jdtls=1.57.0")
				return []string{"CONDA_PREFIX=" + dir, "JAVA_HOME=" + dir + "/lib/jvm", "PATH=" + dir + "/bin:" + os.Getenv("PATH")}
			},
			[]string{"javac", "-d", "../classes", "-sourcepath", "src", "src/shop/Main.java"},
		},
		{
			"intelephense", "lib.php", "<?php\nfunction addOne(int $n%s): int { return $n; }\n",
			"main.php", "<?php\nrequire 'lib.php';\necho addOne(%s);\n", ", int $more",
			func(t *testing.T) []string {
				modules := pinned.Must(t, pinned.Package{Name: "intelephense", Version: "1.18.5"}.Install)
				return []string{"PATH=" + modules + "/.bin:" + condaPrograms(t, "php-8.5", "php=8.5") + "/bin:" + os.Getenv("PATH")}
			},
			[]string{"php", "main.php"},
		},
	} {
		t.Run(c.id, func(t *testing.T) {
			lib, main := fmt.Sprintf(c.lib, ""), fmt.Sprintf(c.main, "1")
			w := newWorld(t, files{c.libName: lib, c.mainName: main}, setup{Options: patient, env: append(c.env(t), "HOME="+t.TempDir(), "TMPDIR="+t.TempDir())})
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch) // ours, not the server's
			w.settings(object{"network": "offline", "diagnostics": object{"requestTimeoutMs": 60000, "pushGraceMs": 60000}})
			for range 5 { // on a busy computer, indexing Java's own library takes minutes
				if _, err := w.try("lsp_diagnostics", object{"filePath": c.mainName}); !fault.Is(err, fault.NotLoaded) {
					break
				}
			}
			w.wantVerdict(c.mainName, true, "at first", c.judge...)
			for i := range 10 {
				round := fmt.Sprint("round ", i)
				w.write(c.mainName, fmt.Sprintf(c.main, fmt.Sprintf("missing%d()", i)))
				w.wantBroken(c.mainName, fmt.Sprint("missing", i), round)
				w.write(c.mainName, main)
				w.wantClean(c.mainName, round)
				if i == 5 {
					w.wantClean(c.libName, "opening lib")
				}
				w.write(c.libName, fmt.Sprintf(c.lib, c.extra))
				if w.wantBroken(c.mainName, "rgument", round+" of the dependency"); i == 0 {
					w.wantVerdict(c.mainName, false, "with another signature", c.judge...)
				}
				if i%3 == 0 {
					need.Must(t, os.Remove(w.path(c.libName)))
					if r := w.errorsIn(c.mainName); len(r.Diagnostics) == 0 || strings.Contains(r.raw, "rgument") {
						t.Fatalf("%s, without the dependency: %s", round, r.raw)
					}
				}
				w.write(c.libName, lib)
				w.wantClean(c.mainName, round+" of the dependency")
			}
			w.wantReferences(c.libName, "addOne", c.mainName)
			need.Has(t, w.edit(w.Edits(), c.libName, fmt.Sprintf(c.lib, c.extra)), "This edit introduced 1 error:\n"+c.mainName)
			w.wantBroken(c.mainName, "rgument", "after showing the server old content")
			need.Equal(t, len(w.tree()), 2, "files in the project")
			w.Close()
			left, _ := os.ReadDir(scratch)
			need.Equal(t, len(left), 0, "temporary folders left behind")
		})
	}
}

func TestStatusNamesTheCommandThatInstallsAServer(t *testing.T) {
	w := bareWorld(t, files{"src/A.java": "", "a.rb": "", "web/a.php": "", "a.cs": "", "node_modules/x/a.lua": ""})
	text, _ := w.command("status")
	need.Has(t, text, "\nFor .java files, install jdtls: ", "\nFor .rb files, install ruby-lsp: gem install ruby-lsp",
		"intelephense: npm install --global intelephense", "csharp: dotnet tool install --global csharp-ls")
	if strings.Contains(text, "For .lua") || strings.Contains(text, "For .rs") {
		t.Errorf("it names a server that the project has no use for: %s", text)
	}
	w.wantError("lsp_diagnostics", object{"filePath": "a.rb"}, fault.Unavailable, "gem install ruby-lsp")
}

func TestRuby(t *testing.T) {
	need.Slow(t)
	need.Program(t, "ruby-lsp", "ruby-lsp, a gem")
	w := newWorld(t, files{"lib/price.rb": "class Price\nend\n", "main.rb": "Price.new\n"}, setup{Options: patient})
	w.settings(object{"diagnostics": object{"requestTimeoutMs": 60000}})
	for i := range 6 {
		w.write("main.rb", []string{"Price.new\n", "Price.new(1 +* (\n"}[i%2])
		w.wantVerdict("main.rb", i%2 == 0, fmt.Sprint("round ", i), "ruby", "-c", "main.rb")
	}
	w.write("main.rb", "Price.new\n")
	need.Has(t, w.edit(w.Edits(), "lib/price.rb", "class Price\n"), "This edit introduced", "lib/price.rb:")
	w.write("lib/price.rb", "class Price\nend\n")
	need.Until(t, "the project is indexed", func() bool {
		_, err := w.try("lsp_references", object{"filePath": "main.rb", "line": 1, "symbol": "Price"})
		return !fault.Is(err, fault.NotLoaded)
	})
	for line := range 3 {
		w.write("lib/price.rb", strings.Repeat("\n", line)+"class Price\nend\n")
		w.wantClean("lib/price.rb", "")
		if r := w.call("lsp_definition", object{"filePath": "main.rb", "line": 1, "symbol": "Price"}); len(r.Definitions) != 1 || r.Definitions[0].Line != line+1 {
			t.Errorf("on line %d: %s", line+1, r.raw)
		}
	}
}
