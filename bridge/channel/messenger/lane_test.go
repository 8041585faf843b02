package messenger

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

func within(t *testing.T, what string, got, most time.Duration) {
	t.Helper()
	if t.Logf("%s: %v", what, got); got > most {
		t.Errorf("%s: %v is over %v", what, got, most)
	}
}

func TestEditsGrowRarerAsATurnGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
			for i := 0; Sleep(ctx, time.Second); i++ {
				s.Emit(event.ToolCall{ID: "1", Name: fmt.Sprint("step ", i)})
			}
		})
		r.say(ann, "go")
		time.Sleep(5 * time.Minute)
		early := len(r.callTimes())
		time.Sleep(10 * time.Minute)
		t.Log(early, "calls in the first five minutes")
		need.Equal(t, early < 50, true)
		need.Equal(t, len(r.callTimes())-early, 30)
	})
}

func TestTenThreadsSpendAGroupsCallsOnRequestsAndAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(t, narrow, nil), time.Now()
		thread := func(i int) Place { return Place{Chat: allowed.Chat, Thread: fmt.Sprint(i), User: ann.User} }
		for i := range 10 {
			r.say(thread(i), fmt.Sprint("run touch ", i))
		}
		synctest.Wait() // until all ten have asked, since the pace cannot keep room for requests that are yet to come
		for i := range 10 {
			card := r.see(fmt.Sprint("touch ", i))
			<-r.in.Press(Press{Place: thread(i), ID: r.id(), Message: card.id, Data: card.Buttons[0][0].Data})
		}
		for i := range 10 {
			r.see(fmt.Sprint("ran touch ", i))
		}
		within(t, "the last answer", time.Since(began), 20*time.Second)

		time.Sleep(2 * time.Minute)
		need.Equal(t, slices.ContainsFunc(r.all(), func(p posted) bool { return len(p.Buttons) > 0 }), false)
		calls := r.callTimes()
		for i := range calls[20:] {
			need.Equal(t, calls[i+20].Sub(calls[i]) > time.Minute, true)
		}
	})
}

func TestAFloodOfRefusalsSoundsOnceAndHoldsUpNoCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		r.say(ann, "hold")
		for i := range 50 {
			r.say(ann, fmt.Sprint("too many ", i))
		}
		time.Sleep(5 * time.Second)
		began := time.Now()
		r.say(ann, "!pwd")
		r.see("scratch folder")
		within(t, "the command's outcome", time.Since(began), 2*time.Second)
		time.Sleep(time.Minute)
		sounding := slices.DeleteFunc(r.all(), func(p posted) bool { return p.Quiet })
		need.Equal(t, len(r.all()) > 30, true)
		need.Equal(t, len(sounding), 2)
	})
}

func TestAnHoursBanShowsUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		link := func() status.Link {
			synctest.Wait()
			links := r.Hub.Snapshot().Links
			return links[slices.IndexFunc(links, func(l status.Link) bool { return strings.HasPrefix(l.ID, "memory") })]
		}
		r.fail(Error{Cause: TooFast, Wait: time.Hour, Text: "slow down"})
		r.say(ann, "hello")
		need.Equal(t, link().State, channel.Offline)
		need.Has(t, link().Detail, "until "+time.Now().Add(time.Hour).Format("15:04"))
		r.fail(nil)
		time.Sleep(59 * time.Minute)
		need.Equal(t, len(r.callTimes()), 1)
		time.Sleep(time.Minute)
		r.see("echo: hello")
		need.Equal(t, link().State, channel.Connected)
	})
}
