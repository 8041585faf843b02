package main

// The language-server scenarios. With LSP_PEER set to the command of mcp-language-server, that gets the same work too.

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/protocol"
)

const (
	// allowance is the time that we may add to the raw server's.
	allowance = 10
	rounds    = 25
	// peerRounds is smaller because each of the peer's checks takes seconds.
	peerRounds = 3
)

func shown(name, unit string) metric { return metric{name: name, unit: unit, limit: math.Inf(1)} }

func init() {
	for i, work := range []struct {
		name, title string
		project     func(r *run, name string) *codebase
	}{
		{"lsp-go", "gopls, a library and 100 files that use it", func(r *run, name string) *codebase { return r.smallGo(name, 100) }},
		{"lsp-ts", "TypeScript, a library and 100 files that use it", func(r *run, name string) *codebase { return r.smallTypeScript(name, 100) }},
		{"lsp-python", "pyright, a library and 100 files that use it", func(r *run, name string) *codebase { return r.smallPython(name, 100) }},
		{"lsp-rust", "rust-analyzer with cargo check, a library and 100 files that use it", func(r *run, name string) *codebase { return r.smallRust(name, 100) }},
		{"lsp-real", "gopls, the MCP Go SDK (over 50,000 lines)", (*run).realGo},
	} {
		var beside, against []metric
		for _, what := range []string{"edit to diagnostics", "definition", "references"} {
			beside = append(beside, shown(what, "ms"), shown("  raw server", "ms"), metric{name: "  added", unit: "ms", limit: allowance})
			against = append(against, shown(what, "ms"), shown("  peer", "ms"))
		}
		stale := metric{name: "stale answers"}
		register(scenario{name: work.name, title: work.title, order: 200 + 2*i, noPeer: true, metrics: append(beside, stale), run: func(r *run) (values []float64) {
			r.start()
			if work.name == "lsp-real" { // a gopls that had to fill the cache on disk stays slower than one that found it full
				first := r.rawServer(work.project(r, "first"))
				r.ask(first.asker(), edits)
				r.ask(first.asker(), references)
				r.rest()
				first.call("shutdown", nil)
				first.notify("exit", nil)
			}
			t := r.compare(rounds, r.throughUs(work.project(r, "ours")), r.rawServer(work.project(r, "raw")).asker())
			if t[1].stale > 0 {
				r.Fatalf("the raw server gave %v stale answers", t[1].stale)
			}
			for kind := range kinds {
				values = append(values, median(t[0].samples[kind]), median(t[1].samples[kind]), t[0].over(t[1], kind))
			}
			return append(values, t[0].stale)
		}})

		if peer := strings.Fields(os.Getenv("LSP_PEER")); len(peer) > 0 {
			against = append(against, stale, shown(fmt.Sprintf("  peer, of %d", 2*peerRounds), ""), metric{name: "edit time, of peer's", unit: "%", limit: 2})
			if work.name == "lsp-real" || work.name == "lsp-rust" { // here the server's own work is most of our time
				against[len(against)-1].limit = math.Inf(1)
			}
			register(scenario{name: work.name + "-peer", title: work.title, order: 201 + 2*i, noPeer: true, metrics: against, run: func(r *run) (values []float64) {
				r.start()
				program, err := newSubject("peer", peer)
				r.check(err)
				// One after the other, so that neither server's later work falls in the other's time.
				ours := r.compare(rounds, r.throughUs(work.project(r, "ours")))[0]
				project := work.project(r, "peer")
				*project.edits = 1000
				theirs := r.compare(peerRounds, r.throughPeer(project, program.command))[0]
				for kind := range kinds {
					values = append(values, median(ours.samples[kind]), median(theirs.samples[kind]))
				}
				return append(values, ours.stale, theirs.stale, 100*values[0]/values[1])
			}})
		}
	}

	register(scenario{name: "lsp-tree", title: "the small gopls project, among 100,000 other files", order: 210, noPeer: true, run: tree, metrics: []metric{
		shown("descriptors", ""), {name: "  more than without", limit: 0},
		shown("edit to diagnostics", "ms"), {name: "  more than without", unit: "ms", limit: 2},
		shown("definition", "ms"), {name: "  more than without", unit: "ms", limit: 2},
		shown("first answer", "ms"), shown("  without", "ms"), shown("memory", "MiB"),
	}})
	register(scenario{name: "lsp-post-edit", title: "what post-edit diagnostics add to an edit, with gopls", order: 220, noPeer: true, run: postEdit, metrics: []metric{
		shown("file with no server", "ms"), shown("no new error", "ms"), shown("one new error", "ms"), shown("a type, 100 files sound", "ms"), shown("100 files broken", "ms"), shown("turn with no edit", "ms"),
	}})
	register(scenario{name: "lsp-rename", title: "a rename in 1,000 files, with gopls", order: 230, noPeer: true, run: rename, metrics: []metric{
		shown("preview", "ms"), shown("  raw server", "ms"), shown("apply", "ms"), shown("peak memory", "MiB"),
	}})
}

// The kinds of question.
const (
	edits = iota
	definitions
	references
	kinds
)

type timings struct {
	samples [kinds][]float64
	stale   float64
}

// over is how much longer t took than other. Rounds are compared one by one, because a machine's load drifts.
func (t timings) over(other timings, kind int) float64 {
	var differences []float64
	for round, took := range t.samples[kind] {
		differences = append(differences, took-other.samples[kind][round])
	}
	return median(differences)
}

// compare gives each asker the same work, in turns. A round of edits breaks the library and mends it, and
// each edit's question follows at once.
func (r *run) compare(rounds int, askers ...asker) []timings {
	results := make([]timings, len(askers))
	for _, a := range askers {
		a.edits = askers[0].edits
	}
	for kind := range kinds {
		for _, a := range askers {
			r.ask(a, kind)
		}
		r.rest() // for what a server does behind its first answer
		for round := range rounds {
			for turn := range askers {
				i := (turn + round) % len(askers)
				took, stale := r.ask(askers[i], kind)
				results[i].samples[kind] = append(results[i].samples[kind], took)
				results[i].stale += stale
			}
		}
	}
	return results
}

// ask makes one round, and returns the time of one question.
func (r *run) ask(a asker, kind int) (took, stale float64) {
	var answer string
	var right bool
	switch kind {
	case edits:
		for _, wrong := range []bool{true, false} {
			took += timed(func() { answer = a.diagnostics(a.edit(r, wrong)) }) / 2
			if strings.Contains(answer, a.complaint) != wrong {
				stale++
			}
		}
		return took, stale
	case definitions:
		took = timed(func() { answer = a.definition() })
		right = strings.Contains(answer, a.library)
	case references:
		took = timed(func() { answer = a.references() })
		// As we, the raw server and the peer tell it.
		right = max(int(gjson.Get(answer, "total").Int()), int(gjson.Get(answer, "#").Int()), strings.Count(answer, a.symbol+"(")) >= a.uses
	}
	if !right {
		r.Fatalf("the answer is wrong or incomplete: %.500s", answer)
	}
	return took, 0
}

func tree(r *run) []float64 {
	r.start()
	small, large := r.smallGo("small", 100), r.smallGo("large", 100)
	for i := range 100_000 {
		r.write(large.path(fmt.Sprintf("assets/%d/%d/%d.txt", i/10_000, i/20%500, i)), nil)
	}
	descriptors := func() float64 {
		time.Sleep(100 * time.Millisecond) // until the last call's connection is closed
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", r.process.Process.Pid))
		r.check(err)
		return float64(len(open))
	}
	var askers []asker
	var first, opened []float64
	for _, c := range []*codebase{small, large} {
		a := r.throughUs(c)
		before := descriptors()
		first = append(first, timed(func() { a.diagnostics("") }))
		askers, opened = append(askers, a), append(opened, descriptors()-before)
	}
	before := descriptors()
	t := r.compare(rounds, askers...)
	if opened[1] += descriptors() - before; t[0].stale+t[1].stale > 0 {
		r.Fatalf("an answer was stale")
	}
	return []float64{
		opened[1], opened[1] - opened[0],
		median(t[1].samples[edits]), t[1].over(t[0], edits), median(t[1].samples[definitions]), t[1].over(t[0], definitions),
		first[1], first[0], r.memory(),
	}
}

// postEdit is on the side of Pi's extension, which makes the same two calls around an edit as the bridge does.
func postEdit(r *run) (values []float64) {
	r.start()
	c := r.smallGo("shop", 100)
	conn := r.spawn(c.dir, r.ours(c, "pi", "serve")...)
	in, out, id := json.NewDecoder(conn), json.NewEncoder(conn), 0
	ask := func(op string, paths ...string) string {
		id++
		var reply struct{ Text, Error string }
		r.check(out.Encode(protocol.Object{"id": id, "op": op, "args": paths}))
		if r.check(in.Decode(&reply)); reply.Error != "" {
			r.Fatalf("%s", reply.Error)
		}
		return reply.Text
	}
	ask("command", "warmup", "gopls")
	r.rest() // for what gopls does once in a new home
	for _, edit := range []struct {
		file, want string
		make       func()
	}{
		{"notes.txt", "", func() { r.write(c.path("notes.txt"), []byte(time.Now().String())) }},
		{c.library, "", func() { c.edit(r, false) }},
		{c.library, "introduced 1 error", func() { c.edit(r, true) }},
		{c.library, "", func() {
			r.write(c.path(c.library), fmt.Appendf(nil, "%stype Kind%d int\n", c.edit(r, false), *c.edits))
		}},
		{c.library, "use/use1.go", func() {
			r.write(c.path(c.library), []byte(strings.Replace(c.edit(r, false), "int { return 1 }", `string { return "" }`, 1)))
		}},
	} {
		var samples []float64
		for range 11 {
			c.edit(r, false)
			var told string
			took := timed(func() { ask("before", c.path(edit.file)) })
			edit.make()
			samples = append(samples, took+timed(func() { told = ask("after", c.path(edit.file)) }))
			if ask("summary"); !strings.Contains(told, edit.want) || edit.want == "" && told != "" {
				r.Fatalf("the model would be told %.300q, and not of %q", told, edit.want)
			}
		}
		values = append(values, median(samples))
	}
	return append(values, timed(func() { ask("summary") }))
}

func rename(r *run) []float64 {
	const users = 999
	r.start()
	c, raw := r.smallGo("ours", users), r.rawServer(r.smallGo("raw", users))
	call := r.tools(c.dir, r.ours(c, "mcp")...)
	var previews, raws, applies []float64
	for round, old := 0, c.symbol; round < 4; round++ {
		name := fmt.Sprint("Cost", round)
		arguments := protocol.Object{"filePath": c.library, "symbol": old, "newName": name}
		previews = append(previews, timed(func() { arguments["previewId"] = gjson.Get(call("lsp_rename", arguments), "previewId").Str }))
		applies = append(applies, timed(func() { call("lsp_rename", arguments) }))
		files, err := filepath.Glob(c.path("*/*.go"))
		r.check(err)
		for _, file := range files {
			if len(files) != users+1 || !strings.Contains(r.read(file), name+"()") {
				r.Fatalf("%s, of %d files, was not renamed", file, len(files))
			}
		}
		call("lsp_references", protocol.Object{"filePath": c.library, "symbol": name}) // the server catches up
		old = name
		raws = append(raws, timed(func() { raw.call("textDocument/rename", raw.at("newName", name)) }))
	}
	// The first round started the servers.
	return []float64{median(previews[1:]), median(raws[1:]), median(applies[1:]), r.peakMemory()}
}
