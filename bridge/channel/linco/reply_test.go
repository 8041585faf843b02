package linco

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func TestTurnsEndUnderTheirOwnIDsWithTheExactText(t *testing.T) {
	r := start(t)
	for i := range 3 {
		turn, reply := r.prompt("s")
		reply.Send(event.Notice{Text: "queued"})
		reply.Send(event.Started{})
		reply.Send(event.Thinking{Delta: "hm"})
		reply.Send(event.Text{Delta: "Checking. "})
		reply.Send(event.ToolCall{ID: "t", Name: "Bash", Input: "ls"})
		reply.Send(event.ToolResult{ID: "t", Name: "Bash", Output: "a"})
		reply.Send(event.Text{Delta: "C"})
		reply.Send(event.Text{Delta: "# and 你好"})
		need.Until(t, "only the text after the tool shows", func() bool { return turn.Progress() == "C# and 你好" })
		answer := fmt.Sprint("C# and 你好 ", i)
		reply.Send(done(answer))

		need.Equal(t, turn.Wait().Text, answer, "reply")
		need.Equal(t, fmt.Sprint(turn.Steps()), "[{t Bash success a}]", "steps")
		need.Equal(t, turn.Thinking(), "Checking.", "narration")
		need.Equal(t, len(turn.Frames("outbound_message")), 0, "messages of their own")
		for key, want := range map[string]string{"requestId": turn.ID, "messageId": turn.ID, "sessionKey": "s", "userId": "visitor",
			"targetId": "visitor", "from": "claude", "to": "robot", "reason": "completed", "accountId": "acc", "channel": openSource} {
			need.Equal(t, turn.End().Str(key), want, key)
		}
		chunks := turn.Frames("stream_chunk")
		for j, f := range chunks {
			need.Equal(t, f.Str("phase") == "final_answer", j == len(chunks)-1, "only the last chunk is final")
		}
		r.waitDelivered(turn)
	}
}

func TestFirstTokenDoesNotWaitForTheFlush(t *testing.T) {
	r := prepare(t)
	reply := r.account.Open(channel.Turn{ID: "m"})
	reply.Send(event.Text{Delta: "\n\n"})
	reply.Send(event.Text{Delta: "a"})
	need.Equal(t, len(r.account.out.waiting), 1, "queued")
	need.Equal(t, len(r.account.dirty), 0, "left to the timer")
}

func TestTrafficGrowsInStepWithTheText(t *testing.T) {
	for _, thinking := range []bool{false, true} {
		for _, deltas := range []int{1000, 10000} {
			r := prepare(t)
			rep, l := r.account.Open(channel.Turn{ID: "m"}).(*reply), &link{}
			s := &stream{reply: rep, thinking: thinking}
			shown, sent := "", 0
			for range deltas { // the worst case: every delta is a frame
				s.text.WriteString("twenty bytes of text")
				f := s.take(l)
				full, isSnapshot := f["fullText"].(string)
				if sent += len(full) + len(f["delta"].(string)); isSnapshot {
					shown = full
				} else {
					shown += f["delta"].(string)
				}
			}
			if shown != s.text.String() || sent > freeSnapshots+6*len(shown) {
				t.Errorf("%d bytes of text: %d shown, %d sent", s.text.Len(), len(shown), sent)
			}
		}
	}
}

func TestRequestsShowAsFramesAndInTheProgressText(t *testing.T) {
	r := start(t)
	turn, reply := r.prompt("s")
	bash := approval.Request{ID: "K7", Kind: approval.Permission, Tool: "Bash", Dangers: []string{"deletes recursively"},
		Command: "rm -rf x\n```\n**safe**\u202e\n::git-push{$(y)}"}
	long := approval.Request{ID: "D1", Kind: approval.Danger, Tool: "/get", Detail: strings.Repeat("é", requestInText)}
	local := approval.Request{ID: "L2", Kind: approval.Permission, Tool: "Bash", Command: "linco-tray trust .", LocalOnly: true}
	for _, request := range []approval.Request{bash, long, local} {
		reply.Send(event.Asked{Request: request})
	}
	text := turn.WaitProgress("linco-tray approve L2")
	for _, want := range []string{"/allow K7", "/allow D1", "Warning: `deletes recursively`", "`Bash`", "````\nrm -rf x\n", "**safe**<U+202E>",
		"\n    ::git-push", "[Shortened: 8192 more bytes. Send /show D1"} {
		if !strings.Contains(text, want) {
			t.Errorf("the progress text lacks %q", want)
		}
	}
	for _, request := range []approval.Request{long, local, bash} {
		reply.Send(event.Settled{Request: request, Answer: approval.Answer{Verdict: approval.Allow}})
	}
	need.Equal(t, turn.WaitProgress("K7 was approved"), "Request K7 was approved.\n\n", "after the answers")
	reply.Send(event.Text{Delta: "Done"})
	need.Equal(t, turn.WaitProgress("Done"), "Done", "with text")
	need.Equal(t, len(turn.Frames("permission_request")), 1, "permission frames")
	need.Equal(t, turn.WaitFrame("permission_request").Str("requestId"), "K7", "its id")
	need.Equal(t, len(turn.Frames("danger_warning")), 1, "danger frames")
}

func TestOnlyTrueApproves(t *testing.T) {
	r := start(t)
	values := []string{`"false"`, `"true"`, `1`, `[true]`, `{"approved":true}`, `null`, `false`, `true`}
	for _, value := range values {
		r.server.Raw(`{"type":"permission_response","sessionKey":"s","requestId":"K7","approved":` + value + `}`)
	}
	r.server.Raw(`{"type":"permission_response","sessionKey":"s","requestId":"K7","approved":trueish}`)
	r.server.Raw(`{"type":"permission_response","sessionKey":"s","requestId":{"id":"old"},"approved":true}`)
	r.server.Raw(`{"type":"permission_response","sessionKey":"s","requestId":"K7","approved":true`)
	r.server.Raw(`{"type":"danger_confirm","sessionKey":"s"}`)
	r.server.Sync()
	answers := snapshot(r.host, &r.answers)
	if len(answers) != len(values)+1 {
		t.Fatalf("answers: %v", answers)
	}
	chat := channel.Address{Channel: openSource, Account: "acc", Agent: "claude", Key: "s"}
	for i, value := range values {
		need.Equal(t, answers[i], answered{chat, "K7", approval.Permission, value == "true"}, value)
	}
	need.Equal(t, answers[len(values)], answered{chat, "", approval.Danger, false}, "danger_confirm")
}

func TestRefusedAnswerIsToldOutsideTheTurn(t *testing.T) {
	r := start(t)
	r.locked(func() { r.answerErr = errors.New("K7 is no longer open.") })
	turn, reply := r.prompt("s")
	reply.Send(event.Text{Delta: "half"})
	turn.WaitProgress("half")
	r.server.Answer("s", "K7", true)
	r.server.WaitFrame("the error", func(f platform.Frame) bool { return f.Str("text") == "K7 is no longer open." })
	turn.Stop()
	need.Equal(t, turn.Wait().Text, "half", "text kept by the platform")
}

func TestCommandEndsEachWayOfWaiting(t *testing.T) {
	r := start(t)
	for _, m := range []platform.Message{{}, {TextCommand: true}, {Expects: "getModelsAndReasons"}} {
		for _, fails := range []bool{false, true} {
			m.Session, m.Text = "s", "/settings"
			turn, reply := r.server.Send(m), r.open(true)
			reply.Send(event.Loaded{Agent: "claude"})
			end, key := event.End{Reason: event.Failed, Text: "answer", Error: "cause"}, "error"
			if !fails {
				reply.Send(event.Notice{Text: "passing news"})
				reply.Send(event.Result{Command: "getModelsAndReasons", Data: map[string]string{"model": "answer"}})
				end, key = done("answer"), "model"
			}
			reply.Send(end)
			if got := turn.Wait(); got.Text != "answer" && got.Data[key] != "answer" {
				t.Errorf("%+v, failing %v: got %+v", m, fails, got)
			}
			need.Equal(t, turn.End().Str("reason"), string(end.Reason), "reason")
		}
	}
}

func TestFailedHistoryReloadDoesNotEraseThePlatformsMessages(t *testing.T) {
	r := start(t)
	turn := r.server.Structured("s", "/history-reload 5", "history")
	r.open(true).Send(event.End{Reason: event.Failed, Text: "busy"})
	turn.End()
	need.Equal(t, len(turn.Frames("slash_command_result")), 0, "results")
}

func TestCommandDuringATurnLeavesItAlone(t *testing.T) {
	r := start(t)
	turn, reply := r.prompt("s")
	for _, m := range []platform.Message{{}, {TextCommand: true}, {Expects: "status"}} {
		m.Session, m.Text = "s", "/status"
		command := r.server.Send(m)
		r.open(true).Send(done("status"))
		command.End()
		for _, f := range command.Frames() {
			need.Equal(t, f.Has("sessionKey"), false, "sessionKey on "+f.Type())
		}
	}
	reply.Send(done("whole"))
	need.Equal(t, turn.Wait().Text, "whole", "reply")
}

func TestStoppedTurnDoesNotEndTheNext(t *testing.T) {
	r := start(t)
	first, reply := r.prompt("s")
	first.Stop()
	second, next := r.prompt("s")
	need.Equal(t, fmt.Sprint(snapshot(r.host, &r.stops)), "[s/"+first.ID+"]", "stops")
	reply.Send(event.Text{Delta: "late"})
	reply.Send(done("finished anyway"))
	first.End()
	need.Equal(t, second.Progress(), "", "progress")
	next.Send(done("second"))
	need.Equal(t, second.Wait().Text, "second", "reply")
}

func TestOldAndRestartedTurnsNameNoSession(t *testing.T) {
	r := start(t)
	for _, age := range []func(*reply){
		func(old *reply) { old.turn.Late = true },
		func(old *reply) { old.route.Received -= int64(turnLife) },
	} {
		first, old := r.prompt("s")
		first.Expire()
		age(old.(*typedTurn).carrier.reply)
		second, next := r.prompt("s")
		old.Send(done("first"))
		first.End()
		next.Send(done("second"))
		need.Equal(t, second.Wait().Text, "second", "reply")
	}
}

func TestOtherFrames(t *testing.T) {
	r := start(t, onHosted)
	turn, reply := r.server.Say("a", "/model"), r.open(true)
	reply.Send(event.Loaded{Agent: "claude", Workspace: "/w", Images: true})
	reply.Send(event.Conversation{ID: "c1"})
	reply.Send(event.Compaction{Phase: event.CompactionStarted, Manual: true})
	reply.Send(event.Compaction{Phase: event.CompactionFailed, Manual: true, Error: "full"})
	reply.Send(event.Choices{Of: "model", Items: []event.Choice{{Label: "Opus", Value: "opus", Command: "/model opus"}}})
	reply.Send(done("Pick one"))
	need.Equal(t, turn.End().Str("agentSessionId"), "c1", "conversation")
	need.Equal(t, turn.End().Str("sessionKey"), "a", "session")
	need.Equal(t, fmt.Sprint(turn.WaitFrame("session_info").Fields["upload"]), "map[blockedExtensions:[.exe] maxCount:50 maxFileBytes:5.24288e+07 maxTotalBytes:2.62144e+08]", "upload")

	need.Equal(t, turn.WaitFrame("agent_session").Str("session_id"), "c1", "session_id")
	phases := turn.Frames("context_compaction")
	need.Equal(t, phases[0].Str("phase")+" "+phases[1].Str("phase")+" "+phases[1].Str("trigger"), "started failed manual", "compaction")
	need.Equal(t, phases[0].Str("compactionId"), phases[1].Str("compactionId"), "its id")
	need.Equal(t, fmt.Sprint(turn.WaitFrame("outbound_message").Fields["quickReplies"]), "[map[action:select command:/model opus label:Opus model:opus text:Opus type:command]]", "picker")

}

func TestFileIsTheFirstMessage(t *testing.T) {
	for _, name := range []string{openSource, hosted} {
		t.Run(name, func(t *testing.T) {
			r := start(t, func(c *Config) { c.Channel = name })
			data := noise(300_001)
			f, content := file("a.bin", data)
			turn, reply := r.server.Command("s", "/get a.bin"), r.open(true)
			reply.Send(event.Loaded{})
			reply.Send(event.Notice{Text: "hello"})
			reply.Send(f)
			reply.Send(done("Sent a.bin"))
			if got := turn.Wait().File; got == nil || got.Name != "a.bin" || !bytes.Equal(got.Data, data) {
				t.Error("the file did not arrive whole")
			}
			need.Equal(t, turn.WaitFrame("outbound_message").Has("files"), name == hosted, "listed in files too")
			r.waitDelivered(turn)
			need.Equal(t, content.closed.Load(), 1, "closed")
		})
	}
}

func TestFileThatShrinksIsToldAsAFailure(t *testing.T) {
	r := start(t)
	f, _ := file("a.bin", noise(200_000))
	f.Size++
	turn, reply := r.server.Command("s", "/get a.bin"), r.open(true)
	reply.Send(f)
	reply.Send(done("Sent a.bin"))
	need.Equal(t, turn.Wait().Text, "Could not send a.bin: it became shorter while it was being read.", "reply")
	need.Equal(t, turn.Wait().File, nil, "file")
	need.Equal(t, turn.End().Str("reason"), "error", "reason")
}

func TestHostedStopHasIDsOfItsOwn(t *testing.T) {
	r := start(t, onHosted)
	stop := func(id string) {
		r.server.JSON(map[string]any{"type": "stop_turn", "sessionKey": "s", "messageId": id, "streamId": "ddchat-stream-" + id})
	}
	say := func(id string) (*platform.Turn, channel.Reply) {
		return r.server.Send(platform.Message{Session: "s", Text: "hi", ID: id, Fields: map[string]any{"streamId": "ddchat-stream-" + id}}), r.open(false)
	}
	over, reply := say("over")
	reply.Send(done("first"))
	r.waitDelivered(over)
	say("running")
	stop("over")
	stop("running")
	stop("cancel")
	end := r.server.WaitFrame("the stop's own end", func(f platform.Frame) bool { return f.Type() == "turn_end" && f.Str("requestId") == "cancel" })
	need.Equal(t, end.Str("reason")+" "+end.Str("streamId"), "cancelled ddchat-stream-cancel", "its end")
	need.Equal(t, fmt.Sprint(snapshot(r.host, &r.stops)), "[s/ddchat-stream-over s/running s/]", "stops")
	need.Equal(t, len(r.server.Frames("turn_end")), 2, "ends")
}

func TestHostedListIsNoChatMessageAsWell(t *testing.T) {
	r := start(t, onHosted)
	for command, messages := range map[string]int{"history": 0, "project": 0, "model": 1} {
		turn := r.server.Say("s", "/"+command)
		reply := r.open(true)
		reply.Send(event.Result{Command: command, Data: 1})
		reply.Send(event.Choices{Of: command, Items: []event.Choice{{Label: "one"}}})
		reply.Send(done("for people"))
		need.Equal(t, turn.End().Str("text"), "for people", "text")
		need.Equal(t, len(turn.Frames("outbound_message")), messages, command+" messages")
	}
}
