package linco

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// simulation plays the link by hand: frames are written, arrive or are lost, and are confirmed, in any order.
type simulation struct {
	t       *testing.T
	a       *account
	link    *link
	flying  []frame
	arrived []string // what must never be lost, in order of first arrival
	shown   map[any]string
	files   map[any]int
	ended   map[any]string
	turns   []string
}

func (s *simulation) write() bool {
	s.a.mu.Lock()
	defer s.a.mu.Unlock()
	it := s.a.out.next()
	if it != nil {
		for _, f := range it.frames(s.link) {
			if f["mediaName"] != nil {
				s.files[f["mediaName"]]++
			}
			s.flying = append(s.flying, f)
		}
	}
	return it != nil
}

func (s *simulation) arrive(n int) {
	for _, f := range s.flying[:n] {
		key := ""
		switch f["type"] {
		case "tool_call", "tool_result":
			key = fmt.Sprint(f["type"], f["id"])
		case "permission_request":
			key = fmt.Sprint(f["type"], f["requestId"])
		case "turn_end":
			key, s.ended[f["requestId"]] = fmt.Sprint(f["type"], f["requestId"]), f["text"].(string)
		case "outbound_message":
			s.shown[f["mediaName"]] = "arrived"
		case "stream_chunk":
			if full, ok := f["fullText"].(string); ok {
				s.shown[f["messageId"]] = full
			} else {
				s.shown[f["messageId"]] += f["delta"].(string)
			}
		}
		if key != "" && !slices.Contains(s.arrived, key) {
			s.arrived = append(s.arrived, key)
		}
	}
	s.flying = s.flying[n:]
}

func (s *simulation) pong() {
	s.arrive(len(s.flying))
	s.a.mu.Lock()
	defer s.a.mu.Unlock()
	for _, turn := range s.a.out.confirm(s.a.out.seq) {
		if s.ended[turn.ID] == "" {
			s.t.Fatalf("%s is delivered, but its end never arrived", turn.ID)
		}
		s.turns = append(s.turns, turn.ID)
	}
}

func (s *simulation) cut(arriving int) {
	s.arrive(arriving)
	s.a.mu.Lock()
	defer s.a.mu.Unlock()
	s.flying, s.link = nil, &link{}
	s.a.out.rewind()
}

func (s *simulation) settle() {
	s.a.flushStreams()
	for s.write() {
	}
	s.pong()
}

func (s *simulation) checkBytes() {
	s.a.mu.Lock()
	defer s.a.mu.Unlock()
	out, sum := &s.a.out, 0
	for _, it := range slices.Concat(out.sent, out.waiting) {
		sum += it.size
	}
	bare := (len(out.sent) + len(out.waiting)) * (itemOverhead + 2*slimText)
	if sum != out.bytes || sum > max(out.limit, bare)+out.limit/8 {
		s.t.Fatalf("the outbox counts %d bytes and holds %d, with a limit of %d", out.bytes, sum, out.limit)
	}
}

func TestOutboxLosesNothingInAnyOrderOfEvents(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { simulate(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func simulate(t *testing.T, random *rand.Rand) {
	a := New(Config{Channel: openSource, MaxOutbox: 32 << 10}, slog.New(slog.DiscardHandler)).(*account)
	s := &simulation{t: t, a: a, link: &link{}, shown: map[any]string{}, files: map[any]int{}, ended: map[any]string{}}
	var want, turns []string
	type sentFile struct {
		turn    string
		content *content
	}
	files := map[string]sentFile{}
	id, text := "m", ""
	reply := a.Open(channel.Turn{ID: id})
	end := func() {
		reply.Send(done("end"))
		want, turns = append(want, "turn_end"+id), append(turns, id)
	}
	for step := range 300 {
		name := fmt.Sprint("n", step)
		switch random.IntN(16) {
		case 0, 1, 2:
			reply.Send(event.Text{Delta: name})
			text += name
		case 3:
			reply.Send(event.ToolCall{ID: name, Input: strings.Repeat("i", random.IntN(20<<10))})
			reply.Send(event.ToolResult{ID: name, Output: strings.Repeat("o", random.IntN(20<<10))})
			want, text = append(want, "tool_call"+name, "tool_result"+name), ""
		case 4:
			reply.Send(event.Thinking{Delta: name})
		case 5:
			request := approval.Request{ID: name, Kind: approval.Permission}
			reply.Send(event.Asked{Request: request})
			reply.Send(event.Settled{Request: request})
			want = append(want, "permission_request"+name)
		case 6:
			f, c := file(name, nil)
			reply.Send(f)
			files[name] = sentFile{id, c}
		case 7:
			end()
			id, text = name, ""
			reply = a.Open(channel.Turn{ID: id})
		case 8:
			a.flushStreams()
		case 9, 10, 11:
			for range random.IntN(6) {
				s.write()
			}
		case 12:
			s.pong()
		case 13, 14:
			s.cut(random.IntN(len(s.flying) + 1))
		case 15:
			if random.IntN(4) == 0 {
				s.settle()
				if shown := s.shown[id]; text != "" && shown != text && !strings.HasSuffix(shown, "\n\n"+text) {
					t.Fatalf("the person sees %q, and the agent said %q", shown, text)
				}
			}
		}
		s.checkBytes()
	}
	end()
	s.settle()

	if !slices.Equal(s.arrived, want) || !slices.Equal(s.turns, turns) {
		t.Errorf("arrived %v\nwant %v\ndelivered %v\nwant %v", s.arrived, want, s.turns, turns)
	}
	for name, f := range files {
		if s.files[name] > maxFileSends || f.content.closed.Load() != 1 {
			t.Errorf("file %s: sent %d times, closed %d times", name, s.files[name], f.content.closed.Load())
		}
		if s.shown[name] == "" && !strings.Contains(s.ended[f.turn], "Could not send") {
			t.Errorf("file %s was lost in silence", name)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	need.Equal(t, a.out.bytes, 0, "bytes left")
	need.Equal(t, len(a.open), 0, "open turns left")
}
