// Package record stores a server's answers to one client, for a day at most.
//
// A record is a file, named SERVER-CLIENT.v1 after two hashes. It holds a JSON array of
// [Answer], sealed with AES-GCM under a key that is derived from all that makes the server what
// it is. So whatever of its variables the server repeats, in whatever encoding, only someone who
// has them all can read it; and damage cannot go unnoticed. Another format takes another suffix.
package record

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
)

// MaxAge is the longest that an answer is good for.
const MaxAge = 24 * time.Hour

// A Question is a request, without what differs each time that it is made.
type Question struct {
	Client string `json:"-"` // all that the server knows of who asks
	Method string `json:"method"`
	Params string `json:"params"` // JSON, spelled in one way
}

// An Answer is what a server said to a Question.
type Answer struct {
	Question
	Field  string        `json:"field"`  // "result", "error", or "params" of an acknowledgement
	Value  string        `json:"value"`  // that field's JSON, as the server wrote it
	Digest string        `json:"digest"` // equal for answers that say the same
	Roots  string        `json:"roots"`  // a digest of the client's roots, if the server had asked for them
	Made   time.Time     `json:"made"`
	Life   time.Duration `json:"life"` // up to MaxAge
}

// Fresh reports whether a may be given now.
func (a Answer) Fresh() bool {
	age := time.Since(a.Made.Round(0)) // by the wall clock, which runs on while a laptop sleeps
	return age >= 0 && age < min(a.Life, MaxAge)
}

// A Server is all that may choose a server's answers, in any fixed spelling. It holds secrets.
type Server string

func (s Server) hash(purpose string) []byte {
	sum := sha256.Sum256([]byte(purpose + "\x00" + string(s)))
	return sum[:]
}

func (s Server) prefix() string { return fmt.Sprintf("%.16x-", s.hash("name")) }

func (s Server) fileName(client string) string {
	return fmt.Sprintf("%s%.16x.v1", s.prefix(), s.hash("client "+client))
}

func (s Server) cipher(client string) (cipher.AEAD, error) {
	block, err := aes.NewCipher(s.hash("key " + client))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (s Server) seal(client string, answers []Answer) ([]byte, error) {
	plain, err := json.Marshal(answers)
	if err != nil {
		return nil, err
	}
	aead, err := s.cipher(client)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plain, nil), nil
}

// open returns nil for a record that is damaged.
func (s Server) open(client string, sealed []byte) map[Question]Answer {
	aead, err := s.cipher(client)
	if err != nil {
		return nil
	}
	var list []Answer
	if plain, err := aead.Open(nil, nil, sealed, nil); err != nil || json.Unmarshal(plain, &list) != nil {
		return nil
	}
	answers := make(map[Question]Answer, len(list))
	for _, a := range list {
		a.Client = client
		answers[a.Question] = a
	}
	return answers
}
