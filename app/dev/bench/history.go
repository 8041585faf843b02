package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const conversation = "0b5c1f0e-7a53-4c1d-9e55-3f2a6d8b9c10"

func init() {
	register(scenario{name: "history", title: "bind, and the last 10 rounds of a 200 MB transcript", order: 80, runs: 3,
		metrics: []metric{{"time", "ms", 13.5, 2}, {"peak memory", "MiB", 36.5, 2}},
		run:     history})
}

func history(r *run) []float64 {
	last := writeTranscript(r, r.project, conversation, 200e6)
	r.settle()
	r.start()
	bind := r.server.Command("chat", fmt.Sprintf("/bind --project %s %s", r.project, conversation))
	bind.End()
	turn := r.server.Structured("chat", "/history 10", "history")
	rounds, _ := turn.Wait().Data["rounds"].([]any)
	if len(rounds) != 10 || !strings.Contains(fmt.Sprint(rounds[9]), fmt.Sprintf("Answer %d.", last)) {
		r.Fatalf("these are not the last 10 rounds: %.300v", fmt.Sprint(turn.Wait().Data))
	}
	return []float64{ms(turn.WaitFrame("slash_command_result").At.Sub(bind.Sent)), r.peakMemory()}
}

// writeTranscript writes rounds of a prompt, a tool step with 20 KB of output and an answer. It returns the last one's number.
func writeTranscript(r *run, project, conversation string, size int) (round int) {
	folder := regexp.MustCompile(`[^A-Za-z0-9-]`).ReplaceAllString(project, "-")
	path := filepath.Join(r.home, ".claude", "projects", folder, conversation+".jsonl")
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.Create(path)
	r.check(err)
	defer file.Close()
	w := bufio.NewWriterSize(file, 1<<20)

	output := strings.Repeat(`a line of a tool's output, forty bytes\n`, 500)
	at, parent, records := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), "null", 0
	record := func(role, content string, args ...any) {
		records++
		id := fmt.Sprintf(`"00000000-0000-4000-8000-%012d"`, records)
		n, _ := fmt.Fprintf(w, `{"parentUuid":%s,"isSidechain":false,"type":%q,"message":{"role":%[2]q,"content":%s},"uuid":%s,"timestamp":%q,"cwd":%q,"sessionId":%q}`+"\n",
			parent, role, fmt.Sprintf(content, args...), id, at.Add(time.Duration(records)*time.Second).Format(time.RFC3339), project, conversation)
		parent, size = id, size-n
	}
	for size > 0 {
		round++
		record("user", `"Question %d."`, round)
		record("assistant", `[{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{"command":"ls"}}]`, round)
		record("user", `[{"type":"tool_result","tool_use_id":"toolu_%d","content":"%s"}]`, round, output)
		record("assistant", `[{"type":"text","text":"Answer %d. %s"}]`, round, strings.Repeat("Some words of it. ", 40))
	}
	r.check(w.Flush())
	return round
}
