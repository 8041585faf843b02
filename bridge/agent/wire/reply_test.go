package wire

import "testing"

func TestReplyPassesOnOnlyWhatIsNew(t *testing.T) {
	var r Reply
	if got := r.Add("On") + r.Rest("One") + r.Rest("One two") + r.Rest("two") + r.Rest("") + r.Rest("Three") + r.Rest("Three."); got != "One two\n\nThree." {
		t.Errorf("got %q", got)
	}
}
