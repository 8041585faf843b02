package update

import (
	"regexp"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Request{
		"":                        {Check, "", false, 20},
		" Current ":               {Check, "", false, 20},
		"versions --limit=5":      {List, "", false, 5},
		"list —limit 500":         {List, "", false, 100},
		"STATUS":                  {Report, "", false, 20},
		"install latest":          {Install, "", false, 20},
		"V1.2.3 --force":          {Install, "1.2.3", true, 20},
		"install 2.0.0-RC.1\r\n ": {Install, "2.0.0-RC.1", false, 20},
	} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"1.2", "v", "^1.2.3", "1.2.3; id", "$(id)", "../1.2.3", "1.2.3/..", "1.2.3+x", "01.2.3", "1.2.3 1.2.4", "list --limit", "list --limit=0", "--now"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("install v1.2.3-rc.1 --limit=3 --force")
	plain := regexp.MustCompile(`^(\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := Parse(text); err == nil && (!plain.MatchString(r.Version) || r.Limit < 1 || r.Limit > maxListed) {
			t.Errorf("%q gives %+v", text, r)
		}
	})
}
