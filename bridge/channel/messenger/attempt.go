package messenger

import (
	"crypto/sha256"
	"encoding/base32"
)

// Attempt lets a service show a message only once, although a call that failed may have arrived, and a run that was
// killed may have sent it.
type Attempt struct {
	// Key is the same in each attempt at one message, and for a turn's outcome also after a restart. It has 20 letters and digits.
	Key string
	// Again says that an earlier attempt may have arrived. If the service finds that one, it is the result.
	Again bool
}

// keyFor makes the Key that stands for a name.
func keyFor(name string) string {
	sum := sha256.Sum256([]byte(name))
	return base32.StdEncoding.EncodeToString(sum[:])[:20]
}

func newKey() string { return newTag() + newTag() }

// try makes one attempt. After one that works, the next is at another message.
func (a *Attempt) try(send func(Attempt) error) error {
	if a.Key == "" {
		a.Key = newKey()
	}
	err := send(*a)
	if err == nil {
		*a = Attempt{}
	} else if CauseOf(err) == 0 { // an error that has a name is the service's own answer
		a.Again = true
	}
	return err
}
