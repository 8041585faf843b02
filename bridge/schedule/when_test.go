package schedule

import (
	"strings"
	"testing"
	"time"
)

// friday is 2027-01-08, 10:15.
var friday = time.Date(2027, 1, 8, 10, 15, 0, 0, time.UTC)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"in 30m":               "Fri 10:45",
		"In 1h30m":             "Fri 11:45",
		"in 2 hours 5 min":     "Fri 12:20",
		"in 1 day":             "Sat 10:15",
		"at 17:00":             "Fri 17:00",
		"at 9:00":              "Sat 09:00",
		"at 12am":              "Sat 00:00",
		"today at 5:30 PM":     "Fri 17:30",
		"tomorrow 12pm":        "Sat 12:00",
		"at 2027-01-10 8:05":   "Sun 08:05",
		"daily 9:00":           "Sat 09:00",
		"weekdays at 9.00":     "Mon 09:00",
		"*/20 * * * *":         "Fri 10:20",
		"cron “0 9 * * TUE”":   "Tue 09:00",
		`cron "30 6 10 jan *"`: "Sun 06:30",
	} {
		for _, prompt := range []string{"make it so", "amend 2 docs\nand stop"} {
			timing, got, err := parse(text+" "+prompt, friday)
			if err != nil || got != prompt || timing.Next.Format("Mon 15:04") != want {
				t.Errorf("%q gives %v, %q, %v; want %s", text, timing.Next, got, err, want)
			}
		}
	}
}

func TestTimesThatAreNone(t *testing.T) {
	for _, text := range []string{
		"soon go", "in 30m", "in 0m go", "in 30 go", "in 2 months go", "in 999999d go", "at 24:00 go", "at 13pm go", "daily 9 go", "today 9:00 go",
		"at 2027-02-30 9:00 go", "at 2020-01-01 9:00 go", "61 * * * * go", "0 9 30 2 * go", "0 9 * * go now",
	} {
		if timing, prompt, err := parse(text, friday); err == nil {
			t.Errorf("%q gives %+v, %q", text, timing, prompt)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"in 1h30m go", "daily 9:00 go", "at 2027-01-10 8:05 go", "*/5 1-3 L * MON#2 go"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if timing, prompt, err := parse(text, friday); err == nil && (!timing.Next.After(friday) || prompt == "" || !strings.Contains(text, prompt)) {
			t.Errorf("%q gives %+v, %q", text, timing, prompt)
		}
	})
}
