package safefile

import "testing"

func TestMergeKeepsOtherKeysAndTheirOrder(t *testing.T) {
	for old, want := range map[string]string{
		"":                                      "{\n  \"b\": 2\n}\n",
		"[1]":                                   "{\n  \"b\": 2\n}\n",
		`{"z":1.50,"b":"x","a.b":"<"}` + "\r\n": "{\n  \"z\": 1.50,\n  \"b\": 2,\n  \"a.b\": \"<\"\n}\n",
	} {
		if got, err := MergeJSON([]byte(old), map[string]int{"b": 2}); string(got) != want || err != nil {
			t.Errorf("%q became %q, %v", old, got, err)
		}
	}
}
