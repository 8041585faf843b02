package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"linco-tray/bridge/render"

	cron "github.com/netresearch/go-cron"
)

// maxAhead is far beyond any plan, and keeps a typed number from overflowing.
const maxAhead = 366 * 24 * time.Hour

// Timing says when a job runs.
type Timing struct {
	Next time.Time `json:"next"`
	// Cron is the rule of a job that repeats, and Words that rule as it was typed.
	Cron  string `json:"cron,omitempty"`
	Words string `json:"words,omitempty"`
}

var errHowTo = errors.New("Say when, and then what: `/schedule in 30m PROMPT`. " +
	"Other times are `at 17:00`, `tomorrow 9:00`, `daily 9:00`, `weekdays 9:00`, and a cron rule such as `0 9 * * 1`.")

const clockPattern = `(\d{1,2})(?:[:.](\d\d)\s?([ap]m)?|\s?([ap]m))`

// The forms that a time can take. Each ends with the space before the prompt.
var (
	delayForm = regexp.MustCompile(`(?i)^in\s+((?:\d{1,6}\s?(?:s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)\s*)+)(?:\s|$)`)
	delayPart = regexp.MustCompile(`(\d+)\s?([smhd])`)
	clockForm = regexp.MustCompile(`(?i)^(at|today|tomorrow|daily|weekdays)\s+(?:at\s+)?` + clockPattern + `(?:\s|$)`)
	dateForm  = regexp.MustCompile(`(?i)^at\s+(\d{4}-\d\d-\d\d)[T ](\d{1,2}:\d\d)(?:\s|$)`)
	cronForm  = regexp.MustCompile(`^(?i:cron\s+)?["“]?([\d*][\d*,/-]*(?:\s+[\w*,/#?-]+){4})["”]?(?:\s|$)`)
)

// parse splits a command's text into its time and its prompt. Times are by now's zone.
func parse(text string, now time.Time) (timing Timing, prompt string, err error) {
	for _, form := range []struct {
		pattern *regexp.Regexp
		read    func([]string, time.Time) (Timing, error)
	}{{delayForm, readDelay}, {clockForm, readClock}, {dateForm, readDate}, {cronForm, readCron}} {
		m := form.pattern.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		timing, err = form.read(m, now)
		switch prompt = strings.TrimSpace(text[len(m[0]):]); {
		case err != nil:
		case prompt == "":
			err = errHowTo
		case !timing.Next.After(now):
			err = errors.New("That time has passed, or never comes. Give one that lies ahead.")
		case timing.Cron == "" && timing.Next.Sub(now) > maxAhead:
			err = errors.New("That is more than a year ahead. Give an earlier time.")
		}
		return timing, prompt, err
	}
	return Timing{}, "", errHowTo
}

func readDelay(m []string, now time.Time) (Timing, error) {
	seconds := map[string]float64{"s": 1, "m": 60, "h": 60 * 60, "d": 24 * 60 * 60}
	total := 0.0
	for _, part := range delayPart.FindAllStringSubmatch(strings.ToLower(m[1]), -1) {
		n, _ := strconv.ParseFloat(part[1], 64) // the form allows only digits
		total += n * seconds[part[2]]
	}
	return Timing{Next: now.Add(time.Duration(min(total, 2*maxAhead.Seconds())) * time.Second)}, nil
}

func readClock(m []string, now time.Time) (Timing, error) {
	hour, _ := strconv.Atoi(m[2])
	minute, _ := strconv.Atoi(m[3]) // none is on the hour
	half := strings.ToLower(m[4] + m[5])
	if hour > 23 || minute > 59 || half != "" && (hour < 1 || hour > 12) {
		return Timing{}, errors.New("That is no time of day. Write it as `9:00`, `17:30` or `5pm`.")
	}
	if half != "" {
		hour = hour%12 + map[string]int{"pm": 12}[half]
	}
	onDay := func(days int) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()+days, hour, minute, 0, 0, now.Location())
	}
	switch word := strings.ToLower(m[1]); {
	case word == "daily" || word == "weekdays":
		days := map[string]string{"daily": "*", "weekdays": "1-5"}[word]
		return repeating(fmt.Sprintf("%d %d * * %s", minute, hour, days), fmt.Sprintf("%s %d:%02d", word, hour, minute), now)
	case word == "tomorrow" || word == "at" && !onDay(0).After(now):
		return Timing{Next: onDay(1)}, nil
	}
	return Timing{Next: onDay(0)}, nil
}

func readDate(m []string, now time.Time) (Timing, error) {
	at, err := time.ParseInLocation("2006-01-02 15:04", m[1]+" "+m[2], now.Location())
	if err != nil {
		return Timing{}, errors.New("That is no date and time. Write it as `2030-12-31 17:00`.")
	}
	return Timing{Next: at}, nil
}

func readCron(m []string, now time.Time) (Timing, error) {
	rule := strings.Join(strings.Fields(m[1]), " ")
	return repeating(rule, rule, now)
}

func repeating(rule, words string, now time.Time) (Timing, error) {
	if _, err := cron.ParseStandard(rule); err != nil {
		return Timing{}, fmt.Errorf("%s is no cron rule. It takes minute, hour, day, month and weekday, as in `0 9 * * 1`.", render.InlineCode(rule))
	}
	timing := Timing{Cron: rule, Words: words}
	timing.Next = timing.after(now)
	return timing, nil
}

// after returns the job's first time after t, by t's zone. It is zero if there is none.
func (timing Timing) after(t time.Time) time.Time {
	rule, err := cron.ParseStandard(timing.Cron)
	if err != nil { // it runs only once
		return time.Time{}
	}
	return rule.Next(t)
}
