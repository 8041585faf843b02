package e2ee

import (
	"crypto/ed25519"
	"crypto/sha256"
)

// Identity is the bot's own cross-signing identity. Apps may send no keys to a device that its owner has not signed.
type Identity struct {
	User string
	// Secret is a random text, from which its keys follow.
	Secret string
}

func (i Identity) key(usage string) (public string, signer func([]byte) string) {
	seed := sha256.Sum256([]byte(usage + " " + i.Secret))
	private := ed25519.NewKeyFromSeed(seed[:])
	return b64.EncodeToString(private.Public().(ed25519.PublicKey)), func(message []byte) string { return b64.EncodeToString(ed25519.Sign(private, message)) }
}

func (i Identity) sign(o Object, usage string) Object {
	public, signer := i.key(usage)
	return sign(o, i.User, public, signer)
}

// Master is its public key.
func (i Identity) Master() string {
	public, _ := i.key("master")
	return public
}

// Published is the body for /keys/device_signing/upload.
func (i Identity) Published() Object {
	body := Object{}
	for _, usage := range []string{"master", "self_signing", "user_signing"} {
		public, _ := i.key(usage)
		body[usage+"_key"] = i.sign(Object{"user_id": i.User, "usage": []any{usage}, "keys": Object{"ed25519:" + public: public}}, "master")
	}
	return body
}

// SignDevice adds its signature to a device's keys.
func (i Identity) SignDevice(keys Object) Object { return i.sign(keys, "self_signing") }
