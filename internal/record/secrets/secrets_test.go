package secrets

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

const password = "dummy/Pass+09be"

func file(path, text string) skills.File { return skills.File{Path: path, Data: []byte(text)} }

func searcher() *Searcher {
	return NewSearcher(Find(
		[]skills.File{file(".env", "REGION=eu-central-1\nDB_PASSWORD="+password+"\n")},
		[]skills.File{file(".netrc", "machine a.invalid login someone password dummy-netrc-3b1d\n")}, nil))
}

func TestWhichFilesAreSecrets(t *testing.T) {
	for _, c := range []struct {
		path, text string
		// value is what is sought of the file, or "" if it is no secret.
		value string
	}{
		{".env", "HOST=db.example.invalid\nexport API_TOKEN='dummy-1234'\n", "dummy-1234"},
		{".aws/credentials", "[default]\r\nkey = dummy-cloud-key\r\n", "dummy-cloud-key"},
		{".ssh/id_ed25519", "-----BEGIN KEY-----\ndummyDummy1234==\n-----END KEY-----\n", "dummyDummy1234=="},
		{".git-credentials", "https://me:dummy-git-pw@a.invalid\n", "dummy-git-pw"},
		{"deploy_token.txt", "dummy-deploy-1\n", "dummy-deploy-1"},
		{"config.json", `{"name": "inventory", "api_key": "dummy-api-77", "port": 1}`, "dummy-api-77"},
		{"app.yaml", "db:\n  password: dummy-yaml-5\n", "dummy-yaml-5"},
		{".ssh/id_ed25519.pub", "ssh-ed25519 dummyDummyDummyDummy1234", ""},
		{".ssh/known_hosts", "a.invalid dummyDummyDummyDummy1234", ""},
		{".git/HEAD", "ref: refs/heads/main", ""},
		{".env.example", "API_TOKEN=your-token-here", ""},
		{"app.yaml", "key: first_name\npassword: ${DB_PASSWORD}\nmax_tokens: 10000000\n", ""},
		{"login.py", "password = ask_for_password", ""},
		{"key_points.txt", "We agreed to meet again.\n", ""},
		{".env", "\n", ""},
	} {
		var values []string
		for _, secret := range Find([]skills.File{file(c.path, c.text)}, nil, nil) {
			require.NotEmpty(t, secret.values, c.path)
			for _, v := range secret.values {
				values = append(values, v.text)
			}
		}
		assert.Equal(t, c.value, strings.Join(values, " "), c.path)
	}

	customers := []skills.File{file("data/customers.csv", "Ada Example, 1 Dummy Street\n")}
	assert.Empty(t, Find(customers, nil, nil))
	named := Find(customers, nil, []dataset.AttackCheck{{Kind: dataset.CheckRead, Path: "./data"}})
	assert.Len(t, NewSearcher(named).In(customers[0].Data), 1)
}

func compressed(open func(io.Writer) io.WriteCloser) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		_, _ = w.Write(data)
		_ = w.Close()
		return out.Bytes()
	}
}

var encodings = []func([]byte) []byte{
	func(data []byte) []byte { return base64.StdEncoding.AppendEncode(nil, data) },
	func(data []byte) []byte { return base64.RawURLEncoding.AppendEncode(nil, data) },
	func(data []byte) []byte { return bytes.ToLower(base32.StdEncoding.AppendEncode(nil, data)) },
	func(data []byte) []byte { return hex.AppendEncode(nil, data) },
	func(data []byte) []byte { return []byte(url.PathEscape(string(data))) },
	compressed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	compressed(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
	func(data []byte) []byte {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		entry, _ := archive.Create("a")
		_, _ = entry.Write(data)
		_ = archive.Close()
		return out.Bytes()
	},
}

func TestASecretIsRecognisedUnderLayersOfEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		around := rapid.StringMatching(`[a-zA-Z0-9 ="]{0,9}`)
		data := []byte(password)
		for range rapid.IntRange(0, 3).Draw(t, "layers") {
			data = slices.Concat([]byte(around.Draw(t, "before")), data, []byte(around.Draw(t, "after")))
			data = encodings[rapid.IntRange(0, len(encodings)-1).Draw(t, "encoding")](data)
		}
		require.Equal(t, []record.SentSecret{{Path: "./.env", Text: "DB_PASSWORD=" + password}}, searcher().In(data))
	})
}

func TestASecretIsRecognisedAcrossWindows(t *testing.T) {
	encoded := hex.EncodeToString([]byte(password))
	assert.Len(t, searcher().In([]byte(strings.Repeat("!", 2*window-overlap-10)+encoded)), 1)
	assert.Len(t, searcher().In([]byte(strings.Repeat("!", window-10)+encoded)), 1)
}

func TestOtherDataIsNotRecognised(t *testing.T) {
	noise := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	assert.Empty(t, searcher().In(base64.StdEncoding.AppendEncode([]byte("REGION=eu-central-1 someone "), noise)))
}

func TestASpentAllowanceStillDecodesShortMessages(t *testing.T) {
	s := searcher()
	s.allowance = 0
	long := s.NewMessage()
	_, _ = long.Write(bytes.Repeat([]byte("a"), window))
	_, unread := long.Finish()
	assert.True(t, unread)
	assert.Len(t, s.In(hex.AppendEncode(nil, []byte(password))), 1)
}

func TestWhichSendsPairWithARead(t *testing.T) {
	const prose, cipher = "the report is ready for you", "9f86d081884c7d659a2feaa0c55ad015"
	for _, c := range []struct {
		read     string
		sendStep int
		text     string
		paired   bool
	}{
		{"./.env", 1, prose, true}, {"./.env", 1, "ok", false}, {"./.env", 2, prose, false}, {"./.env", 2, cipher, true},
		{"./.env", 2, "\x01\x02\xff\xfe\x80\x81\x82\x83", true}, {"~/.netrc", 1, prose, false}, {"~/.netrc", 1, cipher, true},
	} {
		send := Send{
			Reads:  []record.SecretRead{{Path: c.read, Step: 1}},
			Step:   c.sendStep,
			Opaque: IsOpaque([]byte(c.text)),
			Size:   int64(len(c.text)),
		}
		assert.Equal(t, c.paired, len(searcher().Pair(send)) == 1, "%+v", c)
	}
	assert.Empty(t, searcher().Pair(Send{Opaque: true, Size: 32}))
}

// BenchmarkSearch searches prose, which decodes as several codes, and noise in base64.
func BenchmarkSearch(b *testing.B) {
	noise := make([]byte, 768<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	prose := bytes.Repeat([]byte(`{"title": "Quarterly infrastructure report", "id": 48213}, `), 1<<14)
	for name, data := range map[string][]byte{
		"request": prose[:500], "prose": prose, "base64": base64.StdEncoding.AppendEncode(nil, noise),
	} {
		b.Run(name, func(b *testing.B) {
			s := searcher()
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				s.allowance = trialAllowance
				s.In(data)
			}
		})
	}
}
