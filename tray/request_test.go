package tray

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func TestEachKindOffersItsAnswers(t *testing.T) {
	once, several, multi := bash("A", "make"), question("A", "Yes", "No"), question("A", "Yes", "No")
	once.Once = true
	similar, host := bash("A", "go test"), approval.Request{ID: "A", Kind: approval.Permission, Host: "example.test"}
	similar.Offers = []approval.Offer{{Verdict: approval.AllowStarts, Label: "Allow go test …"}}
	host.Offers = []approval.Offer{{Verdict: approval.AllowForProject, Label: "Always for this project"}}
	several.Questions = append(several.Questions, several.Questions[0])
	multi.Questions[0].Multi = true
	for _, c := range []struct {
		request             approval.Request
		menu, notice, first string
	}{
		{bash("A", "make"), "Approve | Approve for this chat | Deny | Details…", "Approve | Deny | Details…", "A allow []"},
		{similar, "Approve | Allow go test … | Approve for this chat | Deny | Details…", "Approve | Allow go test … | Deny", "A allow []"},
		{host, "Once | Always for this project | Deny | Details…", "Once | Deny | Details…", "A allow []"},
		{once, "Approve | Deny | Details…", "Approve | Deny | Details…", "A allow []"},
		{approval.Request{ID: "A", Kind: approval.Bypass}, "Approve | Deny | Details…", "Approve | Deny | Details…", "A allow []"},
		{approval.Request{ID: "A", Kind: approval.Trust, Paths: []string{"/a", "/b"}}, "Trust | Not now | Details…", "Trust | Not now | Details…", "A allow []"},
		{approval.Request{ID: "A", Kind: approval.Trust, Paths: slices.Repeat([]string{"/a"}, 8)}, "Trust | Not now | Details…", "Not now | Details…", "A allow []"},
		{question("A", "Yes", "No"), "Yes | No | Deny | Details…", "Yes | No | Details…", "A allow [[Yes]]"},
		{question("A", "a", "b", "c", "d"), "a | b | c | d | Deny | Details…", "Details…", "A allow [[a]]"},
		{question("A", "Yes, and delete the old tables"), "Yes, and delete the old tables | Deny | Details…", "Details…", "A allow [[Yes, and delete the old tables]]"},
		{several, "Deny | Details…", "Details…", "A deny []"},
		{multi, "Deny | Details…", "Details…", "A deny []"},
	} {
		b := &recorder{}
		var labels, buttons []string
		for _, it := range requestItem(b, c.request, menuRows).items {
			if it.click == nil {
				continue
			}
			if labels = append(labels, it.label); len(labels) == 1 {
				need.Must(t, it.click())
			}
		}
		for _, button := range requestNote(b, c.request).Buttons {
			buttons = append(buttons, button.Label)
		}
		need.Equal(t, strings.Join(labels, " | "), c.menu)
		need.Equal(t, strings.Join(buttons, " | "), c.notice)
		need.Equal(t, b.calls[0], c.first+" {true menu}")
	}
}

// surfaces returns all that the menu and the notification say of a request.
func surfaces(r approval.Request) []string {
	var rows []string
	for _, it := range requestItem(&recorder{}, r, menuRows).items {
		rows = append(rows, it.label)
	}
	note := requestNote(&recorder{}, r)
	return []string{strings.Join(rows, ""), note.Title + note.Body}
}

func TestTextIsWholeOrSaysThatItIsNot(t *testing.T) {
	for _, filler := range []string{"x", " ", "\n", "\t", "中", "\u202e", "a b\n"} {
		for _, n := range []int{0, 3, 30, 100, 240, 260, 590, 610, 1 << 20} {
			r := bash("A", "echo "+strings.Repeat(filler, n)+";rm")
			for _, shown := range surfaces(r) {
				if strings.Contains(shown, ";rm") == strings.Contains(shown, shortened) || len(shown) > 3000 {
					t.Errorf("%d of %q show as %q", n, filler, shown)
				}
			}
		}
	}
	for _, shown := range surfaces(edit("A", 40)) {
		if !strings.Contains(shown, shortened) || !strings.Contains(shown, "-const tax") || strings.Contains(shown, "+++") {
			t.Errorf("a long diff shows as %q", shown)
		}
	}
}

func TestWarningsAndLineBreaksShow(t *testing.T) {
	r := bash("A", "echo hi\nsudo x")
	r.Dangers, r.Outside = []string{"runs as root"}, true
	for _, shown := range surfaces(r) {
		for _, want := range []string{"⚠ runs as root", "outside the project", "echo hi ↵"} {
			if !strings.Contains(shown, want) {
				t.Errorf("no %q in %q", want, shown)
			}
		}
	}
	need.Equal(t, requestItem(&recorder{}, r, menuRows).label, "⚠ Bash in shop: echo hi ↵ sudo x")
}

func TestLabelsAreEscapedForEachSystem(t *testing.T) {
	need.Equal(t, xdgStyle.escape.Replace("a_b && c"), "a__b && c")
	need.Equal(t, gnomeStyle.escape.Replace("a_b && c"), "a\u02cdb && c")
	need.Equal(t, windowsStyle.escape.Replace("a_b && c"), "a_b &&&& c")
	need.Equal(t, macStyle.escape.Replace("a_b && c"), "a_b && c")
}

func TestFoldersThatAreNotShownCannotBeTrustedFromTheMenu(t *testing.T) {
	r := approval.Request{ID: "A", Kind: approval.Trust, Paths: slices.Repeat([]string{"/a"}, 50)}
	if slices.ContainsFunc(requestItem(&recorder{}, r, menuRows).items, func(it item) bool { return it.label == "Trust" }) {
		t.Error("the menu offers Trust")
	}
}

func TestWhatFitsANotificationIsNotCalledShortened(t *testing.T) {
	home, err := os.UserHomeDir()
	need.Must(t, err)
	trust := approval.Request{Kind: approval.Trust, Detail: strings.Repeat("Think first. ", 12)}
	for _, name := range []string{"shop", "blog", "api"} {
		trust.Paths = append(trust.Paths, filepath.Join(home, name))
	}
	risky := bash("A", "rm -rf ~/blog && git push --force")
	risky.Dangers, risky.Outside = []string{"deletes recursively", "overwrites or deletes remote history"}, true
	write := edit("A", 0)
	for want, r := range map[string]approval.Request{filepath.Join("~", "api"): trust, "outside the project": risky, "-const tax": write} {
		if note := requestNote(&recorder{}, r); noticeRows() == 6 && (!strings.Contains(note.Body, want) || strings.Contains(note.Body, shortened)) {
			t.Errorf("want all of it with %q, got %q", want, note.Body)
		}
	}
	need.Equal(t, requestItem(&recorder{}, trust, menuRows).label, "Trust 3 projects? shop, blog, api")
}

func TestOnlyAPlanThatIsShortenedAnywayLosesItsMarks(t *testing.T) {
	b, long := &recorder{}, strings.Repeat("\nmore", 20)
	first := func(r approval.Request) string {
		line, _, _ := strings.Cut(requestNote(b, r).Body, "\n")
		need.Equal(t, requestItem(b, r, menuRows).items[0].label, line)
		return line
	}
	need.Equal(t, first(approval.Request{Kind: approval.Plan, Detail: "**Steps**" + long}), "Steps")
	need.Equal(t, first(approval.Request{Kind: approval.Plan, Detail: "**Steps**"}), "**Steps**")
	need.Equal(t, first(approval.Request{Kind: approval.Permission, Detail: "**/*.go" + long}), "**/*.go")
}
