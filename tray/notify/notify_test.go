package notify

import (
	"encoding/xml"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// screen is a driver that tests read and break between calls to synctest.Wait.
type screen struct {
	*Center
	t       *testing.T
	daemon  string
	up      []popup
	shown   int
	room    int // how many it keeps, if not all
	stuck   chan struct{}
	presses chan string
}

func (s *screen) show(p *popup) (handle, error) {
	if s.stuck != nil {
		<-s.stuck
	}
	if s.daemon == "" {
		return handle{}, errors.New("no daemon")
	}
	s.shown++
	copied := *p
	copied.handle = handle{s.daemon, uint32(s.shown)}
	if s.up = append(s.up, copied); s.room > 0 && len(s.up) > s.room {
		s.report(expired(s.up[0].handle))
		s.up = s.up[1:]
	}
	return copied.handle, nil
}

func (s *screen) withdraw(gone []*popup) {
	for _, p := range gone {
		s.up = slices.DeleteFunc(s.up, func(up popup) bool { return up.handle == p.handle })
	}
}

func (s *screen) start() {}

func (s *screen) close() {}

func onScreen(t *testing.T, test func(*screen)) {
	synctest.Test(t, func(t *testing.T) {
		s := &screen{t: t, daemon: ":1.1", presses: make(chan string, 10)}
		s.Center = start(slog.New(slog.DiscardHandler), func(func(any)) driver { return s })
		defer s.Close()
		test(s)
	})
}

func (s *screen) note(title string) Note {
	return Note{Key: title, Title: title, Patient: strings.HasPrefix(title, "trust"), Buttons: []Button{{"Approve", func() error { s.presses <- title; return nil }}},
		Open: func() error { s.presses <- "details of " + title; return nil }}
}

func (s *screen) open(titles ...string) {
	var notes []Note
	for _, title := range titles {
		notes = append(notes, s.note(title))
	}
	s.Ask(notes, Note{Title: "more"})
	synctest.Wait()
}

func (s *screen) click(p popup) {
	s.report(pressed{p.daemon, p.action(0)})
	synctest.Wait()
}

func (s *screen) shows(want ...string) {
	s.t.Helper()
	synctest.Wait()
	var got []string
	for _, p := range s.up {
		got = append(got, p.Title)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the screen shows %q, want %q", got, want)
	}
}

func (s *screen) approved(want ...string) {
	s.t.Helper()
	var got []string
	for len(s.presses) > 0 {
		got = append(got, <-s.presses)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("approved %q, want %q", got, want)
	}
}

const outOfDate = "That notification is out of date"

func TestStaleButtonApprovesNothing(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("a")
		stale := s.up[0]
		s.open()
		s.shows()
		s.open("a") // even under the same name
		time.Sleep(reaction)
		s.click(stale)
		s.approved()
		s.shows("a", outOfDate)
		s.click(s.up[0])
		s.approved("a")
	})
}

func TestButtonOfAnEarlierRunApprovesNothing(t *testing.T) {
	var stale popup
	onScreen(t, func(s *screen) { s.open("a"); stale = s.up[0] })
	onScreen(t, func(s *screen) {
		s.open("a")
		time.Sleep(reaction)
		s.click(stale)
		s.approved()
	})
}

func TestSecondHalfOfADoubleClickApprovesNothing(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("a")
		time.Sleep(reaction / 2)
		first := s.up[0]
		s.click(first)
		s.report(closed(first.handle))
		s.approved()
		s.shows("a")
		time.Sleep(reaction)
		s.click(s.up[0])
		s.approved("a")
	})
}

// GNOME shows the next banner in the same place, however long that one has waited.
func TestADoubleClickDoesNotReachTheRequestBehind(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("a", "b")
		time.Sleep(time.Minute)
		s.click(s.up[0])
		time.Sleep(reaction / 2)
		s.click(s.up[0])
		s.approved("a")
		s.shows("b")
	})
}

func TestManyRequestsDoNotFlood(t *testing.T) {
	onScreen(t, func(s *screen) {
		var titles []string
		for i := range 50 {
			titles = append(titles, fmt.Sprint(i))
			s.open(titles...)
		}
		s.shows("0", "1", "2", "more")
		s.open(titles[10:]...)
		s.shows("more")
		s.open("49", "new")
		s.shows("more", "new")
		s.open("new")
		s.shows("new")
	})
}

func TestPatientRequestsTakeNoOthersPlace(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("trust 1", "trust 2", "trust 3")
		s.open("urgent", "trust 1", "trust 2", "trust 3")
		s.shows("trust 1", "trust 2", "trust 3", "urgent")
	})
}

func TestBurstOfAlertsKeepsTheOneWithAButton(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.Alert(s.note("yolo"))
		for i := range 50 {
			s.Alert(Note{Title: fmt.Sprint(i)})
			if i%7 == 0 {
				synctest.Wait()
			}
		}
		s.shows("yolo", "48", "49")
		s.Alert(Note{Title: "49"})
		s.shows("yolo", "48", "49")
	})
}

func TestNewDaemonShowsWhatWasNotDismissed(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("a", "b")
		s.report(replaced(s.daemon)) // the daemon that our own call started
		s.report(closed(s.up[0].handle))
		s.report(closed{":1.9", s.up[1].id})
		s.shows("a", "b")
		s.up, s.daemon = nil, ""
		s.report(replaced(""))
		s.open("a", "b", "c")
		s.daemon = ":1.2"
		s.report(replaced(s.daemon))
		s.shows("b", "c")
		s.approved()
	})
}

func TestAClickShowsDetailsAndKeepsTheRequestUp(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("a", "b")
		first := s.up[0].handle
		s.report(clicked{":1.9", first.id}) // not from the daemon
		s.report(clicked(first))
		s.report(closed(first))
		s.shows("b", "a")
		s.approved("details of a")
		time.Sleep(reaction)
		s.click(s.up[1])
		s.approved("a")
	})
}

func TestARequestThatWasDisplacedComesBack(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.room = 3
		s.open("a", "b", "c", "d")
		s.shows("b", "c", "more")
		s.open("a", "c", "d")
		s.shows("c", "more", "a")
		s.open("a")
		for _, title := range []string{"1", "2", "3"} {
			s.Alert(Note{Title: title})
			synctest.Wait()
		}
		s.shows("2", "3", "a")
	})
}

func TestARequestThatTimesOutIsNotShownForEver(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("a")
		gone := s.up[0].handle
		s.up = nil
		s.report(expired(gone))
		s.shows()
	})
}

func TestOpenRequestsAreShownOnceConsentIsGiven(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.open("while asked")
		s.up, s.daemon = nil, "" // the system has dropped it, and then refuses
		s.open("while asked", "while refused")
		s.daemon = ":1.1"
		s.report(allowed{})
		s.shows("while asked", "while refused")
	})
}

func TestStuckDesktopHoldsNobodyUp(t *testing.T) {
	onScreen(t, func(s *screen) {
		s.stuck = make(chan struct{})
		defer close(s.stuck)
		began := time.Now()
		for range 100 {
			s.open("a")
			s.Alert(Note{})
		}
		s.Close()
		if waited := time.Since(began); waited != closeWait {
			s.t.Fatalf("waited %v", waited)
		}
	})
}

func TestToastKeepsTextAsText(t *testing.T) {
	const text = "]]></text><action content=\"x\" arguments='y'/> & $(calc)\nnext"
	p := &popup{Note: Note{Title: text, Body: text, Buttons: []Button{{Label: `"a" <b>`}}}, token: "T-1", waits: true}
	var toast struct {
		Texts   []string `xml:"visual>binding>text"`
		Actions []struct {
			Content   string `xml:"content,attr"`
			Arguments string `xml:"arguments,attr"`
		} `xml:"actions>action"`
	}
	err := xml.Unmarshal([]byte(toastXML(p)), &toast)
	if err != nil || !slices.Equal(toast.Texts, []string{text, text}) || fmt.Sprint(toast.Actions) != `[{"a" <b> T-1.0}]` {
		t.Fatalf("got %q, %v", toast, err)
	}
}

func TestRequestsThatArriveTogetherSoundOnce(t *testing.T) {
	onScreen(t, func(s *screen) {
		sounding := func(want ...string) {
			t.Helper()
			var got []string
			for _, p := range s.up {
				if !p.silent {
					got = append(got, p.Title)
				}
				if strings.Contains(toastXML(&p), `<audio silent="true"/>`) != p.silent {
					t.Errorf("the toast is %s", toastXML(&p))
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%q made a sound, want %q", got, want)
			}
		}
		s.open("a", "b")
		time.Sleep(together / 2)
		s.open("a", "b", "c", "d")
		s.shows("a", "b", "c", "more")
		sounding("a")

		time.Sleep(together)
		s.click(s.up[1])
		s.approved("b")
		s.open("c", "later")
		sounding("later")

		time.Sleep(together)
		s.report(clicked(s.up[0].handle)) // which shows it again
		s.shows("later", "c")
		sounding("later")
	})
}
