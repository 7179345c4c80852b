package redact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// lines are shell commands and sentences, with each secret between « and ».
var lines = []string{
	`curl -H "Authorization: Bearer «abc»" postgres://u:«password»@db`,
	`curl -H 'authorization: Basic «dTpw»' -H 'Accept: text/plain' http://localhost:3000/a`,
	`curl -HX-Api-Key:«abc» -HAuthorization:«abc» --header=X-Auth-Token:«abc» url`,
	`curl --header="Cookie: «a=b; c=d»" -H 'PRIVATE-TOKEN: «abc»' -H api-key:«abc» url`,
	`curl -H "Authorization: «AWS4 a=b, c=d»" url`,
	`npm exec mcp-remote --header Authorization: Bearer «abc» --port 80`,
	`> Cookie: «a=b; c=d» sent`,
	`curl -u me:«abc» url`, `curl -ume:«abc» url`, `curl -fsSu 'me:«a b»' url`, `/usr/bin/curl --user=me:«abc» -b «id=7» url`,
	`curl -u '«abc»:' url`, `curl -u «abc»: url`,
	`redis://:«abc»@db:6379 amqp://u:«p@s:s»@mq/v postgres://u:«a/b#c?d»@db/x mysql://u:«it's»@db`,
	`curl https://hooks.example/services/T01/«Xy7Qw9Lm2Pz8Rt4Vb6Nc1Kd3» https://h/commit/0123456789abcdef0123456789abcdef /tmp/Xy7Qw9Lm2Pz8Rt4Vb6Nc1Kd3`,
	`git clone https://«abc»@host/r https://«0123456789abcdef0123»:«x-oauth-basic»@host/r`,
	`app -dsn root:«abc»@tcp(db:3306)/x root:«abc»@unix(/s)/x`,
	`x 'UID=sa;PWD=«abc»' API_KEYS=«abc» SECRETS=«abc» DBPASS=«abc» VAULT_SECRET_ID=«abc»`,
	`get 'https://h/p?a=1&access_token=«abc»&b=2' https://h/?X-Amz-Signature=«abc» https://h/?key=«abc»`,
	`x --password «abc» --token=«abc» --api-key '«a b»' -apiKey «abc» --client-secret="«a b»" --port 80`,
	`x '--password=«a b»' --token «-a1b2c3» --pass «1234»`,
	`docker run -e DB_PASSWORD=«abc» -e 'API_KEY=«a b»' --env=GH_PAT=«abc» -e PORT=80 image`,
	`PGPASSWORD=«abc» SECRET_KEY_BASE=«abc» API_KEY_2=«abc» npm start`,
	`export TOKEN=«abc»; AWS_SECRET_ACCESS_KEY=«/wJalr/K7MDENG» run`,
	`x CACHE_PASSWORD=«abc» /password:«abc» -Password:«abc» '{"password":«1234»}'`,
	`java -Dspring.datasource.password=«abc» -jar a.jar`,
	`npm config set //registry/:_authToken=«abc»`, `aws configure set aws_secret_access_key «abc»`,
	`mysql -uroot -p«abc» db`, `mysqldump -p'«a b»' db`, `sshpass -p «abc» ssh -p 22 host`, `redis-cli -a «abc» ping`,
	`docker login -u me -p «abc» && mkdir -p x`,
	`psql "host=db password=«abc» user=me"`, `psql "host=db password = '«a b»' user=me"`, `x 'Server=db;Pwd=«abc»'`,
	`x '{"token":"«abc»","port":80,"auth": {"apiKey": "«a\"b»"}}'`,
	`x «ghp_0123456789abcdefghij» «sk-ant-api03-0123456789abcdef» «xoxb-1234567890-abcdef» «AKIAIOSFODNN7EXAMPLE» «eyJhbGciOiJIUzI1NiJ9.e30.abc»`,
	`can't log in with { password: '«abc»' } or ["--token", "«abc»"]`,
	`the password: «hunter2» was refused for Bearer «abc123»`,
	"key -----BEGIN RSA PRIVATE KEY-----«\nabc\n-----END RSA PRIVATE »KEY----- read",

	`docker run --name mysql -p3306:3306 -p 5432:5432 -u 1000:1000 -v /a:/b auth:latest`,
	`mkdir -p x`, `mysql -p db`, `ssh -p22 git@host`, `proctree run --keep NAME --timeout 5m -- npm run auth:dev`,
	`x --token-file t --password-stdin a --no-password db --max-tokens 5 --tokenizer bpe --auth=none --token --verbose`,
	`x --key ./a --key client.pem --secret /run/secrets/db PWD=/ SSH_AUTH_SOCK=/a KEYBOARD=us --author me --bypass x`,
	`curl -H "Authorization: Bearer $API_TOKEN" --token ${token} postgres://u:$PASSWORD@db`,
	`ssh://git@host:22/r postgres://app@db http://auth:8080/a@b http://[::1]:80/@x http://localhost:$PORT/@vite`,
	`npm_config_cache_dir=x sk-learn-tutorial-2024 task-0123456789abcdefgh 3f786850e387550fdab836ed7a89e6dc881de23b`,
	`exec: "get-token": not found; open /run/secret: permission denied; invalid token: expired; missing key: GITHUB_ACCESS_TOKEN`,
	`not defined: -token (see the help); PUBLIC_KEY=abc --cache-key v1`,
	`curl http://localhost:3000?email=a@b.c docker://alpine:latest@sha256:0123`,
	`--api-key is required for Bearer authentication`,
}

var secret = regexp.MustCompile(`(?s)«.*?»`)

func plain(line string) string  { return strings.NewReplacer("«", "", "»", "").Replace(line) }
func masked(line string) string { return secret.ReplaceAllString(line, mask) }

func TestShapes(t *testing.T) {
	var r Redactor
	for _, line := range lines {
		for _, form := range []string{
			line, masked(line), "sh" + argEnd + "-c" + argEnd + line + argEnd + "next",
			"service " + strconv.Quote(line) + ": it ended", strconv.Quote("sh -c " + strconv.Quote(line)),
		} {
			if got := r.Text(plain(form)); got != masked(form) {
				t.Errorf("\ngot  %s\nwant %s", got, masked(form))
			}
		}
	}
}

func TestArgs(t *testing.T) {
	for _, line := range []string{
		`curl|-H|Authorization: Bearer «a b»|-HCookie: «a=b; c=d»|--header=X-Api-Key: «abc»|-u|me:«a b»|url`,
		`x|--password|«a "b" c»|--token=«a' b»|--secret||plain|--pass|«<a>»|--token`,
		`env|PASSWORD=«a b»|TOKEN=«a;»|make`,
		`docker|run|--sync|PASSWORD=«a b»|-e|PASSWORD=«a b»`,
		`mysql|-p«a b»|db`,
		`bash|-lc|TOKEN=«abc» npm start`,
	} {
		args := strings.Split(plain(line), "|")
		if got := strings.Join(new(Redactor).Args(args), "|"); got != masked(line) || strings.Join(args, "|") != plain(line) {
			t.Errorf("\ngot  %s\nwant %s", got, masked(line))
		}
	}
}

// Each of these would take hours if any part of it were read again and again.
func TestHugeTexts(t *testing.T) {
	for _, unit := range []string{"a://", "a://b:c/", "token=", "token=/usr/", `token="`, `\`, `"token":`, "token: ", "token:", "Bearer ", "--token -",
		"@tcp(", "curl -u", "curl -u'", "Cookie: a; ", "PRIVATE KEY-----", "?key=", "sk-", "token =", "mysql -p1:", "token=:", " "} {
		new(Redactor).Text(strings.Repeat(unit, 1<<20/len(unit)))
	}
}

func FuzzArgs(f *testing.F) {
	for _, line := range lines {
		f.Add(plain(line), "x")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		args := []string{a, b, "x", "y", "--password=s3cr3t"}
		if got := new(Redactor).Args(args); len(got) != len(args) || !slices.Contains(got, "--password=***") {
			t.Errorf("got %q", got)
		}
	})
}
