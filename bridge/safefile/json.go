package safefile

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// MergeJSON returns the text of a JSON file with value's keys set. Its other keys stay, and all keep their order.
// An old text that is not an object is replaced.
func MergeJSON(old []byte, value any) ([]byte, error) {
	changes, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if !json.Valid(old) || !gjson.ParseBytes(old).IsObject() {
		old = []byte("{}")
	}
	for key, member := range gjson.ParseBytes(changes).ForEach {
		if old, err = sjson.SetRawBytes(old, gjson.Escape(key.Str), []byte(member.Raw)); err != nil {
			return nil, err
		}
	}
	var text bytes.Buffer
	err = json.Indent(&text, bytes.TrimSpace(old), "", "  ")
	return append(text.Bytes(), '\n'), err
}
