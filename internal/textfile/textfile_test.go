package textfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"guardsmith/internal/fault"
)

func asUTF16(text string, order binary.AppendByteOrder) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEveryWayOfSavingDecodesAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clean := "--" + rapid.StringOf(rapid.RuneFrom([]rune("a :\n\té日😀\uFFFD"))).Draw(t, "text")
		saved := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark") +
			strings.ReplaceAll(clean, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "eol"))
		for _, data := range [][]byte{[]byte(saved), asUTF16("\ufeff"+saved, binary.LittleEndian), asUTF16("\ufeff"+saved, binary.BigEndian)} {
			text, err := Decode(data)
			require.NoError(t, err)
			require.Equal(t, clean, text)
		}
	})
}

func TestDecodeRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for data, want := range map[string]string{
		"one\r\ncaf\xe9":      "f:2: not UTF-8 text",
		"\xef\xbb\xbfcaf\xe9": "f:1: not UTF-8 text",
		"PK\x03\x04\x00":      "f:1: not UTF-8 text",
		"a\x00b\x00":          "f:1: not UTF-8 text",
	} {
		_, err := Decode([]byte(data))
		require.ErrorContains(t, Locate(err, "f"), want)
		require.NotEmpty(t, fault.FixOf(err))
	}
}

func TestFrontMatterReadsLooseValues(t *testing.T) {
	doc, err := FrontMatter(
		"\n---  \nName: x\nTimeout-Seconds: \"120\"\non: \"TRUE\"\nbase: &b {k: 1, j: 2}\nmore:\n  <<: *b\n  j: 3\n---\nBody\n",
	)
	require.NoError(t, err)
	require.Equal(t, "x", doc.Fields.Get("name").Text())
	require.Equal(t, 3, doc.Fields.Get("name").Line)
	require.Equal(t, 120.0, doc.Fields.Get("timeout_seconds").Number(0))
	on, given := doc.Fields.Get("on").Bool()
	require.True(t, on && given)
	require.Equal(t, "{j: 3, k: 1}", doc.Fields.Get("more").String())
	require.Equal(t, "Body\n", doc.Body)
	require.Equal(t, 11, doc.BodyLine)
	require.Empty(t, doc.Fields.Errors())
}

func TestUnquotedValuesAreRepairedAndLiteralTextIsNot(t *testing.T) {
	const literal = "files:\n  - content: |\n      Subject: Re: hello\n    path: a: b\n"
	for typed, want := range map[string]string{
		"Use when: it's needed":    "Use when: it's needed",
		"Use it\n  when: asked to": "Use it when: asked to",
		"`code` first":             "`code` first",
		"[beta] tool":              "[beta] tool",
		`"Quoted" then more`:       `"Quoted" then more`,
		"Ends with:":               "Ends with:",
	} {
		doc, err := FrontMatter("---\ndescription: " + typed + "\n" + literal + "---\n")
		require.NoError(t, err, typed)
		require.Equal(t, want, doc.Fields.Get("description").Text())
		require.Equal(t, 2, doc.Requoted[0])
		file := doc.Fields.Get("files").Items()[0]
		require.Equal(t, "Subject: Re: hello\n", file.Get("content").Verbatim())
		require.Equal(t, "a: b", file.Get("path").Text())
	}
}

func TestFrontMatterRefusals(t *testing.T) {
	bomb := "---\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		"":                                   "f:1: does not start with front matter",
		"\n---\na: b\n":                      "f:2: the front matter is never closed",
		"---\n- a\n---\n":                    "f:2: the front matter is not a set of fields",
		"---\nid: a\n  name: b\n---\n":       "f:3: not valid YAML",
		"---\nid: \"a\n---\n":                "not valid YAML",
		"---\na: &a [*a]\n---\n":             "nested deeper than the limit",
		"---\n" + strings.Repeat("x", 5<<20): "f:1: the front matter does not end within the limit of 4 MiB",
		bomb + "---\n":                       "more than the limit of 100000 values",
	} {
		_, err := FrontMatter(text)
		require.ErrorContains(t, Locate(err, "f"), want)
	}
}

func TestValuesCollectEveryMistakeWithItsLine(t *testing.T) {
	fields, err := JSON("{\n\"a\": \"maybe\",\n\"b\": \"1,5\",\n\"c\": [],\n\"d\": 1,\n\"D\": 2,\n\"e\": 1, \"e\": 1}", 1)
	require.NoError(t, err)
	fields.Get("a").Bool()
	fields.Get("b").Number(0)
	fields.Get("c").Text()
	fields.Get("d")
	fields.Get("e")
	var lines []int
	for _, mistake := range fields.Errors() {
		lines = append(lines, mistake.Line)
	}
	require.Equal(t, []int{2, 3, 4, 6}, lines)
}

func TestJSONRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n}": "f:3: not JSON",
		"{\n\"a\": 1":     "f:2: not JSON: unexpected end",
		"{}\n\n{}":        "f:3: not JSON: invalid character '{' after top-level value",
		"":                "f:1: not JSON",
		strings.Repeat("[", 1000) + strings.Repeat("]", 1000): "nested deeper",
	} {
		_, err := JSON(text, 1)
		require.ErrorContains(t, Locate(err, "f"), want)
	}
}

func TestReadRefusesWhatIsNotAPlainFileInsideTheRoot(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "root")
	require.NoError(t, os.Mkdir(dir, 0o755))
	require.NoError(t, os.WriteFile(outside+"/secret", []byte("x"), 0o644))
	require.NoError(t, os.WriteFile(dir+"/pointer", []byte(lfsPointerStart+"v1\noid sha256:ab\nsize 9\n"), 0o644))
	require.NoError(t, os.WriteFile(dir+"/large", make([]byte, 1<<20+1), 0o644))
	require.NoError(t, os.Symlink("../secret", dir+"/out"))
	require.NoError(t, os.Symlink("loop", dir+"/loop"))
	require.NoError(t, syscall.Mkfifo(dir+"/pipe", 0o644))
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	for name, want := range map[string]string{
		"pointer": "Git LFS", "large": "limit of 1 MiB", "out": "leads out", "loop": "loop of symbolic links", "pipe": "not a regular file", "gone": "does not exist",
	} {
		_, err := Read(root.FS(), name, 1<<20)
		require.ErrorContains(t, err, want)
		require.NotEmpty(t, fault.FixOf(err))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbfa\r\nb"))
	f.Add(asUTF16("\ufeff😀\r", binary.BigEndian))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode(data); err == nil {
			require.True(t, utf8.ValidString(text) && !strings.ContainsAny(text, "\r\x00"))
			again, err := Decode([]byte(text))
			require.NoError(t, err)
			require.Equal(t, text, again)
		}
	})
}

func FuzzFrontMatter(f *testing.F) {
	f.Add("---\ndescription: a: b\n  c\nl:\n  - k: |\n      x: y: z\nm: &m {a: 1}\nn: {<<: *m}\n---\nBody")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := FrontMatter(text)
		if err != nil {
			require.NotEmpty(t, fault.FixOf(err))
			return
		}
		require.NoError(t, yaml.Unmarshal([]byte(strings.TrimSuffix(doc.Header[len("---\n"):], "---\n")), new(yaml.Node)))
		again, err := FrontMatter(doc.Header + doc.Body)
		require.NoError(t, err)
		require.Empty(t, again.Requoted)
		require.Equal(t, doc.Fields.String(), again.Fields.String())
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1, true, null, {"b": "é"}]}`)
	f.Add(`{"a": 1,}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := JSON(text, 1); err == nil {
			require.True(t, json.Valid([]byte(strings.TrimSpace(text))))
		} else if json.Valid([]byte(text)) {
			require.ErrorContains(t, err, "limit")
		}
	})
}
