package main

import (
	"os"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestAnswersAgreeWithEachLayoutsCompiler(t *testing.T) {
	need.Program(t, "sh", "dash")
	steps := 10
	if os.Getenv("LINCO_TEST_ALL") != "" {
		steps = 60
	}
	for name, layout := range map[string]func(*testing.T) project{
		"Go modules": goModules, "built TypeScript packages": builtPackages, "CommonJS": commonJS, "Python": pythonPackage,
		"C++": cppLibrary, "Rust": rustWorkspace,
	} {
		t.Run(name, func(t *testing.T) {
			got, err := compare(t.Context(), layout(t), 1, steps, func(line string) { t.Log(line) })
			need.Must(t, err)
			if t.Log(got); len(got.disagreements) > 0 || got.applied == 0 {
				t.Errorf("%v\n%s", got, strings.Join(got.disagreements, "\n"))
			}
		})
	}
}

// The judge here refuses every change, so each "clean" and each "applied" must be reported.
func TestADisagreementIsReported(t *testing.T) {
	need.Program(t, "sh", "dash")
	p := goModules(t)
	p.check, p.test = "git diff --quiet", "true"
	got, err := compare(t.Context(), p, 2, 30, func(string) {})
	need.Must(t, err)
	need.Has(t, strings.Join(got.disagreements, "\n"), "called clean, but", "called applied, but")
}
