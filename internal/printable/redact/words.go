package redact

import (
	"path"
	"slices"
	"strings"
)

var (
	// secretWords make a secret of a name that has one at the end of any of its
	// words, as PGPASSWORD and SECRET_KEY_BASE do.
	secretWords = []string{"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey",
		"privatekey", "credential", "credentials", "authorization", "cookie", "secrets", "apikeys", "dbpass"}

	// secretLastWords do so only as a name's whole last word.
	secretLastWords = []string{"key", "pass", "pwd", "pw", "auth", "pat", "jwt", "bearer", "sig", "signature",
		"sshpass", "passin", "passout", "storepass", "keypass", "requirepass", "masterauth"}

	// A name that begins or ends with one of these only says something about a secret.
	harmlessFirstWords = []string{"no", "ask", "skip", "enable", "disable"}
	harmlessLastWords  = []string{"file", "path", "dir", "stdin", "fd", "env", "command", "helper", "store", "jar", "url", "uri",
		"endpoint", "host", "port", "server", "name", "id", "type", "mode", "method", "provider", "length", "limit", "count", "ttl", "timeout"}

	// tokenPrefixes begin the tokens of well-known services.
	tokenPrefixes = []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-", "sk_live_", "sk_test_", "rk_live_",
		"xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "npm_", "pypi-", "hf_", "hvs.", "dckr_pat_", "eyJ"}
)

// secretFlags are the flags that carry a secret only after a certain program's
// name: "mkdir -p x" has none.
var secretFlags = map[string][]string{
	"curl":  {"-u", "--user", "-U", "--proxy-user", "-b"},
	"mysql": {"-p"}, "mysqldump": {"-p"}, "mysqladmin": {"-p"}, "mariadb": {"-p"}, "mariadb-dump": {"-p"},
	"mongosh": {"-p"}, "mongodump": {"-p"}, "mongorestore": {"-p"},
	"sshpass": {"-p"}, "login": {"-p"}, // as in "docker login"
	"redis-cli": {"-a"}, "sqlcmd": {"-P"}, "ldapsearch": {"-w"},
}

// isSecretName reports whether a variable, flag, header or field of this name holds a secret.
func isSecretName(name string) bool {
	words := splitName(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if slices.Contains(harmlessFirstWords, words[0]) || slices.Contains(harmlessLastWords, last) {
		return strings.HasSuffix(strings.Join(words, ""), "secretid") // Vault's is the secret itself
	}
	for i, word := range words {
		if (word == "key" || word == "keys") && i > 0 {
			word = words[i-1] + word
		}
		if slices.ContainsFunc(secretWords, func(secret string) bool { return strings.HasSuffix(word, secret) }) {
			return true
		}
	}
	return slices.Contains(secretLastWords, last) && !oneOf(strings.Join(words[max(len(words)-2, 0):], ""), "publickey", "sortkey", "cachekey")
}

// splitName returns the words of API_KEY_2, --api-key or apiKey, in lower case.
func splitName(name string) (words []string) {
	start := 0
	for i := range len(name) + 1 {
		c := at(name, i)
		if !isLetter(c) || isUpper(c) && isLower(at(name, i-1)) {
			if start < i {
				words = append(words, strings.ToLower(name[start:i]))
			}
			if start = i; !isLetter(c) {
				start++
			}
		}
	}
	return words
}

// isToken reports whether word is a well-known service's token, or a JWT.
func isToken(word string) bool {
	const shortest = 16
	return len(word) >= shortest && slices.ContainsFunc(tokenPrefixes, func(prefix string) bool {
		rest, found := strings.CutPrefix(word, prefix)
		return found && hasRandomRun(rest)
	})
}

// hasRandomRun tells a token from a name such as npm_config_cache or sk-learn-1.5.
func hasRandomRun(s string) bool {
	const long = 16
	return slices.ContainsFunc(strings.FieldsFunc(s, func(r rune) bool { return r == '-' || r == '_' || r == '.' }), func(run string) bool {
		return len(run) >= long || len(run) >= long/2 && has(run, isDigit)
	})
}

// isOpaque reports whether a part of a URL's path is a key, as a webhook's is, and no name or hash.
func isOpaque(part string) bool {
	const long = 20
	return len(part) >= long && !strings.Contains(part, ".") && has(part, isDigit) && has(part, isLower) && has(part, isUpper)
}

// looksRandom tells a secret from a word of a sentence, and from a variable's name.
func looksRandom(word string) bool {
	const long = 16
	return len(word) >= distinctInText && has(word, isDigit) && has(word, isLetter) ||
		len(word) >= long && has(word, isLower) && has(word, isUpper)
}

// isHarmless reports whether value is no secret, though it stands in the place of one.
func isHarmless(value string) bool {
	switch {
	case oneOf(value, "", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "VALUE"),
		oneOf(value, "is", "or", "and", "to", "must", "flag", "option", "argument"): // "--token is required"
		return true
	case strings.ContainsAny(value, " \n=+?@"):
		return false
	}
	return isReference(value) || isPath(value)
}

// isReference reports whether value is $NAME, ${name} or %NAME%.
func isReference(value string) bool {
	if strings.HasPrefix(value, "${") {
		return strings.IndexByte(value, '}') == len(value)-1 && !strings.Contains(value, ":-") // a default may be a secret
	}
	name := strings.Trim(value, "$%")
	return strings.ContainsAny(value[:1], "$%") && !has(name, func(c byte) bool { return !isUpper(c) && !isDigit(c) && c != '_' })
}

// isPath is wary of a leading slash, which base64 has too.
func isPath(value string) bool {
	first, _, found := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	if value[0] == '/' {
		return found && (first == "Users" || len(first) >= len("tmp") && !has(first, func(c byte) bool { return !isLower(c) }))
	}
	return found && oneOf(first, ".", "..", "~") || strings.HasPrefix(value[1:], `:\`) || oneOf(path.Ext(value), ".pem", ".key", ".json")
}

func oneOf(word string, words ...string) bool { return slices.Contains(words, word) }

func has(s string, test func(byte) bool) bool { return slices.ContainsFunc([]byte(s), test) }

// at returns a byte of text, or a line break beyond its ends.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return '\n'
	}
	return text[i]
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool       { return isLower(c) || isUpper(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isNameByte(c byte) bool     { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }
func isQuote(c byte) bool        { return c == '"' || c == '\'' }
