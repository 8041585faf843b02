package approval

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
)

// nobody leaves every request to a person.
type nobody struct{}

func (nobody) Judge(r Request) (Request, Ruling) { return r, nil }

func TestFirstAnswerWins(t *testing.T) {
	var records atomic.Int32
	b := NewBroker(func(Record) { records.Add(1) }, func() {})
	for round := range int32(100) {
		ticket := b.Open(Request{Kind: Plan}, nobody{})
		winners := make(chan Verdict, 4)
		var wg sync.WaitGroup
		for _, v := range []Verdict{Allow, Deny, Deny, Allow} {
			wg.Go(func() {
				if b.Answer(ticket.Request.ID, Answer{Verdict: v}) == nil {
					winners <- v
				}
			})
		}
		wg.Wait()
		if len(winners) != 1 || ticket.Wait(context.Background()).Verdict != <-winners || records.Load() != round+1 {
			t.Fatalf("round %d was not settled exactly once", round)
		}
	}
}

func TestQuestionsOfTrustComeLast(t *testing.T) {
	b := NewBroker(func(Record) {}, func() {})
	for _, r := range []Request{{Kind: Trust, Tool: "c"}, {Kind: Permission, Tool: "a"}, {Kind: Trust, Tool: "d"}, {Kind: Plan, Tool: "b"}} {
		defer b.Open(r, nobody{}).Withdraw()
	}
	order := ""
	for _, r := range b.Requests() {
		order += r.Tool
	}
	if order != "abcd" {
		t.Errorf("the order is %s", order)
	}
}

var questions = Request{Kind: Questions, Questions: []Question{
	{Text: "Which?", Multi: true, Options: []Option{{Label: "pg"}, {Label: "lite"}}},
	{Text: "How many?", Options: []Option{{Label: "2"}, {Label: "4"}}},
}}

func TestParseChoices(t *testing.T) {
	for text, want := range map[string][][]string{
		"2 | 1":        {{"lite"}, {"2"}},
		"1, 2|2":       {{"pg", "lite"}, {"2"}},
		"PG | 16":      {{"pg"}, {"16"}},
		"都不要 | a || b": {{"都不要"}, {"a || b"}},
		"1":            nil,
		"1 | ":         nil,
		"1 | 1,2":      nil,
	} {
		if got, err := ParseChoices(questions, text); !reflect.DeepEqual(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func FuzzParseChoices(f *testing.F) {
	f.Add("1,2 | many")
	f.Fuzz(func(t *testing.T, text string) {
		if choices, err := ParseChoices(questions, text); err == nil {
			if err := questions.accepts(Answer{Verdict: Allow, Choices: choices}); err != nil {
				t.Errorf("%q parses to %q, which the broker refuses: %v", text, choices, err)
			}
		}
	})
}

func TestVisible(t *testing.T) {
	got := Visible("a\u202eb\x1b\u200b\U000e0041\xff\n\t世 👩\u200d💻")
	if want := "a<U+202E>b<U+001B><U+200B><U+E0041>\uFFFD\n\t世 👩\u200d💻"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestABodyNamesAFileOnce(t *testing.T) {
	const hunk = "@@ -1 +1 @@\n-a\n+b\n"
	r := Request{Kind: Permission, Paths: []string{"cart.go"}, Diff: "--- cart.go\n+++ cart.go\n" + hunk}
	if got := r.Body(); got != "cart.go\n\n"+hunk {
		t.Errorf("for one file: %q", got)
	}
	r.Paths = append(r.Paths, "tax.go")
	if got := r.Body(); got != "cart.go, tax.go\n\n"+r.Diff {
		t.Errorf("for two: %q", got)
	}
}
