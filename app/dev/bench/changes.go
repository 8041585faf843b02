package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/browser"
)

func init() {
	registerSizes(scenario{name: "diff", title: "a turn that makes five edits in each of %d files of Go's own source", order: 270, runs: 5, metrics: []metric{
		inAll("approval to turn's end", "ms"), inAll("/diff", "ms"), inAll("the page's view", "ms"), inAll("/undo", "ms"), inAll("peak memory", "MiB"),
	}}, 20, diffs)

	registerSizes(scenario{name: "secrets", title: "%d values of a .env hidden in a streamed answer of 1 MB", order: 280, metrics: []metric{
		inAll("first turn", "ms"), each("CPU a 100 KB", "ms"),
	}}, 20, hiding)
}

// goSources returns n files of the standard library, by their names in it.
func goSources(r *run, n int, dice *rand.Rand) map[string][]byte {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	r.check(err)
	root := os.DirFS(filepath.Join(strings.TrimSpace(string(out)), "src"))
	names, err := fs.Glob(root, "*/*/*.go")
	r.check(err)
	files := map[string][]byte{}
	for _, i := range dice.Perm(len(names))[:n] {
		files[names[i]], err = fs.ReadFile(root, names[i])
		r.check(err)
	}
	return files
}

func diffs(r *run, n int) []float64 {
	dice := rand.New(rand.NewPCG(1, 2))
	files := goSources(r, n, dice)
	for name, content := range files {
		r.write(filepath.Join(r.project, name), content)
	}
	r.settle()
	r.start()
	r.server.Command("chat", "/cd "+r.project).End()
	turn := r.server.Say("chat", script.Task{Act: script.Ask}.Prompt())
	request := turn.WaitFrame("permission_request")
	for name, content := range files { // while the agent waits, so that these are its turn's changes
		lines := slices.Collect(bytes.Lines(content))
		for range 5 {
			lines[dice.IntN(len(lines))] = []byte("\tedited := true\n")
		}
		r.write(filepath.Join(r.project, name), bytes.Join(lines, nil))
	}
	r.settle()
	size := fmt.Sprint(n, " files")
	says := func(command, want string) float64 {
		var text string
		took := timed(func() { text = r.server.Command("chat", command).Wait().Text })
		if !strings.Contains(text, want) {
			r.Fatalf("%s gave %.300q", command, text)
		}
		return took
	}
	ending := timed(func() {
		r.server.Answer(request.Str("sessionKey"), request.Str("requestId"), true)
		turn.End()
	})
	diff := timed(func() {
		if file := r.server.Command("chat", "/diff").Wait().File; file == nil || !bytes.Contains(file.Data, []byte(size)) {
			r.Fatalf("the diff did not arrive")
		}
	})
	link, _ := r.cli("page", "--no-open")
	tab := browser.Start(r).Open(strings.TrimSpace(link))
	tab.See("#views a", "Changes")
	view := timed(func() {
		tab.Click("#views a", "Changes")
		tab.Until("the diff is drawn", `() => document.querySelector(".changes .diff .added")`)
	})
	undo := says("/undo", "Undid the changes")
	for name, content := range files {
		if now, _ := os.ReadFile(filepath.Join(r.project, name)); !bytes.Equal(now, content) {
			r.Fatalf("%s was not restored", name)
		}
	}
	return []float64{ending, diff, view, undo, r.peakMemory()}
}

func hiding(r *run, n int) []float64 {
	const kb = 1000
	writeQuotation(r, kb)
	path := filepath.Join(r.home, script.Quotation)
	prose, err := os.ReadFile(path)
	r.check(err)
	dice := rand.New(rand.NewPCG(1, 2))
	lines := slices.Collect(strings.Lines(string(prose)))
	var env []byte
	var values []string
	for i := range n {
		values = append(values, fmt.Sprintf("%x%x", dice.Uint64(), dice.Uint64()))
		env = fmt.Appendf(env, "SERVICE%d_TOKEN=%s\n", i, values[i])
		lines[i*len(lines)/n] = "The value is " + values[i] + ".\n"
	}
	r.write(filepath.Join(r.project, ".env"), env)
	r.write(path, []byte(strings.Join(lines, "")))
	r.start()
	r.server.Command("chat", "/cd "+r.project).End()
	r.rest()
	first := timed(func() { r.server.Say("chat", "Hello.").End() })

	before := r.cpu()
	turn := r.server.Say("chat", script.Task{Act: script.Quote}.Prompt())
	turn.End()
	cpu, sent := r.cpu()-before, fmt.Sprint(turn.Frames())
	if !strings.Contains(sent, lastWords) || slices.ContainsFunc(values, func(value string) bool { return strings.Contains(sent, value) }) {
		r.Fatalf("the answer is not whole, or shows a value")
	}
	return []float64{first, cpu * 100 / kb}
}
