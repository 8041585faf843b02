package journal

import (
	"crypto/sha256"
	"encoding/hex"
)

// key names a message. It is no string, because each of those would keep a page of the heap from the system for two days.
type key [12]byte

func keyOf(channelID, turnID string) key {
	sum := sha256.Sum256([]byte(channelID + "\x00" + turnID))
	return key(sum[:])
}

func (k key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

func (k *key) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(k)) {
		return hex.ErrLength
	}
	_, err := hex.Decode(k[:], text)
	return err
}
