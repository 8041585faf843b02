package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestEachFaultOfATurnFails(t *testing.T) {
	done, failed := ending{"completed", "yes"}, ending{"error", "no"}
	good := outcome{kind: "tools", want: "yes", runs: 1, ends: []ending{done, done}, stored: "yes", steps: 3}
	for want, spoil := range map[string]func(*outcome){
		"":                func(o *outcome) { o.ends, o.struck = []ending{failed}, true },
		"is lost":         func(o *outcome) { o.ends = nil },
		"ran twice":       func(o *outcome) { o.runs, o.struck = 2, true },
		"differ":          func(o *outcome) { o.ends, o.struck = []ending{done, failed}, true },
		"without a word":  func(o *outcome) { o.ends = []ending{{"completed", " "}} },
		"for no reason":   func(o *outcome) { o.ends = []ending{failed} },
		"without running": func(o *outcome) { o.runs = 0 },
		"wrong answer":    func(o *outcome) { o.stored = "another's" },
		"wrong files":     func(o *outcome) { o.wrongFiles = true },
		"lost tool steps": func(o *outcome) { o.steps = 2 },
	} {
		all := slices.Repeat([]outcome{good}, 10)
		spoil(&all[4])
		expect(t, judgeTurns(all), want)
	}
	expect(t, judgeTurns([]outcome{{kind: scheduleKind, ends: []ending{done}}}), "without running")
	doubt := ending{"error", "It ended before the file was known to have arrived."}
	for kind, want := range map[string]string{getKind: "", "talk": "differ"} {
		expect(t, judgeTurns([]outcome{{kind: kind, runs: 1, ends: []ending{done, doubt}}}), want)
	}
	expect(t, judgeTurns(slices.Repeat([]outcome{{ends: []ending{failed}, struck: true}}, 10)), "only 0 of 10")
}

func TestWhatOnlyAChatAppCanGetWrong(t *testing.T) {
	good := outcome{kind: "tools", want: "Task 1 is done ().", runs: 1, stepless: true}
	judge := func(o outcome, texts ...string) error {
		for _, text := range texts {
			o.ends = append(o.ends, endingOf(shown{text: text}))
		}
		o.stored = texts[0]
		if fault := o.fault(); fault != "" {
			return errors.New(fault)
		}
		return nil
	}
	expect(t, judge(good, good.want, good.want), "")
	expect(t, judge(good, "Task 2 is done ()."), "wrong answer")
	expect(t, judge(good, good.want+" Stopped."), "for no reason")
	expect(t, judge(good, good.want, "linco-tray stopped before it had finished"), "differ")
	expect(t, judge(outcome{breaks: downloadTries}, "The file could not be fetched"), "")
	expect(t, judge(outcome{breaks: downloadTries - 1}, "The file could not be fetched"), "for no reason")
	expect(t, judgeRules([]string{"sendMessage: Too Many Requests: retry after 1"}), "")
	expect(t, judgeRules([]string{"sendMessage: Bad Request: message is too long"}), "too long")
}

func TestEachLeakFails(t *testing.T) {
	for want, leak := range map[string]func(s *sample, round float64){
		"":                   func(s *sample, round float64) { s.memory = map[float64]float64{7: 9}[round] }, // one spike is no leak
		"goroutines":         func(s *sample, round float64) { s.goroutines = round },
		"descriptors":        func(s *sample, round float64) { s.descriptors = round },
		"private MiB":        func(s *sample, round float64) { s.memory = round / 2 },
		"files":              func(s *sample, round float64) { s.files = round },
		"KiB on disk":        func(s *sample, round float64) { s.disk = 10 * round },
		"KiB of checkpoints": func(s *sample, round float64) { s.checkpoints = 3000 * round },
		"over their limit":   func(s *sample, _ float64) { s.checkpoints = 6 << 20 },
		"KiB of records":     func(s *sample, round float64) { s.records = 400 * round },
	} {
		samples := make([]sample, 8)
		for i := range samples {
			samples[i].turns = 1000 * float64(i)
			leak(&samples[i], float64(i))
		}
		expect(t, judgeGrowth(samples), want)
	}
	expect(t, judgeProcesses([]sample{{warm: maxWarm}}, 0), "")
	expect(t, judgeProcesses([]sample{{warm: maxWarm + 1}}, 0), "9 agents")
	expect(t, judgeProcesses([]sample{{children: 1}}, 0), "1 child")
	expect(t, judgeProcesses(nil, 1), "outlived")
}
