// Package e2ee is the end-to-end encryption of one Matrix device: whose devices are whose, Olm between devices, and
// Megolm in rooms. It does no I/O, and trusts nothing that the homeserver says.
//
// The ciphers are mautrix's goolm. Its OlmMachine is not used, because that links to libolm unless every build is given
// a tag, and keeps its keys in SQL.
package e2ee

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"maunium.net/go/mautrix/crypto/canonicaljson"
)

// The algorithms' names.
const (
	Olm    = "m.olm.v1.curve25519-aes-sha2"
	Megolm = "m.megolm.v1.aes-sha2"
)

// Object is a JSON object.
type Object = map[string]any

var b64 = base64.RawStdEncoding

// Person names someone by their account and their identity key, as "@ann:example.org#KEY".
func Person(user, key string) string { return user + "#" + key }

// Account returns the account in a Person, or nothing if the text is none.
func Account(person string) string {
	i := strings.LastIndexByte(person, '#')
	if key, err := b64.DecodeString(person[i+1:]); i < 0 || err != nil || len(key) != ed25519.PublicKeySize {
		return ""
	}
	return person[:i]
}

// Device is one whose keys are signed by itself.
type Device struct {
	User, ID       string
	Curve, Signing string
	// Master is the cross-signing identity that has signed it, if one has.
	Master string
}

// Person says whose device it is: the identity's that signed it, or else nobody's but its own. A device that was paired
// by itself stays so when it is signed later.
func (d Device) Person(paired func(person string) bool) string {
	own, signer := Person(d.User, d.Signing), Person(d.User, d.Master)
	if d.Master == "" || paired(own) && !paired(signer) {
		return own
	}
	return signer
}

// Directory is the homeserver's answer to /keys/query.
type Directory struct {
	Published   map[string]map[string]Object `json:"device_keys"`
	Masters     map[string]Object            `json:"master_keys"`
	SelfSigning map[string]Object            `json:"self_signing_keys"`
	Failures    Object                       `json:"failures"`
}

// Master returns what the homeserver claims to be an account's identity key.
func (dir Directory) Master(user string) string {
	return crossSigningKey(dir.Masters[user], user, "master")
}

// Devices lists an account's devices, as far as their signatures bear the homeserver out.
func (dir Directory) Devices(user string) (devices []Device) {
	master := dir.Master(user)
	signer := crossSigningKey(dir.SelfSigning[user], user, "self_signing")
	if !signedBy(dir.SelfSigning[user], user, master, master) {
		signer = ""
	}
	for _, id := range slices.Sorted(maps.Keys(dir.Published[user])) {
		keys := dir.Published[user][id]
		d := Device{User: user, ID: id, Curve: text(keys, "keys", "curve25519:"+id), Signing: text(keys, "keys", "ed25519:"+id)}
		if text(keys, "user_id") != user || text(keys, "device_id") != id || d.Curve == "" || !signedBy(keys, user, id, d.Signing) {
			continue
		}
		if signedBy(keys, user, signer, signer) {
			d.Master = master
		}
		devices = append(devices, d)
	}
	return devices
}

func crossSigningKey(o Object, user, usage string) string {
	keys, _ := o["keys"].(Object)
	if usages, _ := o["usage"].([]any); len(keys) == 1 && text(o, "user_id") == user && slices.Contains(usages, any(usage)) {
		for name := range keys {
			return text(keys, name)
		}
	}
	return ""
}

// text follows a path to a string. Unlike a struct, it tells letter cases apart, as a signature does.
func text(value any, path ...string) string {
	for _, key := range path {
		o, _ := value.(Object)
		value = o[key]
	}
	s, _ := value.(string)
	return s
}

// signedPart is what a signature of an object covers.
func signedPart(o Object) json.RawMessage {
	o = maps.Clone(o)
	delete(o, "signatures")
	delete(o, "unsigned")
	data, _ := canonicaljson.Marshal(o) // it came from JSON, or is ours
	return data
}

func signedBy(o Object, user, keyName, key string) bool {
	public, badKey := b64.DecodeString(key)
	signature, badSignature := b64.DecodeString(text(o, "signatures", user, "ed25519:"+keyName))
	return badKey == nil && badSignature == nil && len(public) == ed25519.PublicKeySize && ed25519.Verify(public, signedPart(o), signature)
}

// sign adds a signature to an object, and returns the object.
func sign(o Object, user, keyName string, signer func(message []byte) string) Object {
	all, _ := o["signatures"].(Object)
	own, _ := all[user].(Object)
	if own == nil {
		own = Object{}
		o["signatures"] = Object{user: own}
	}
	own["ed25519:"+keyName] = signer(signedPart(o))
	return o
}
