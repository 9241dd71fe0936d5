package escape

import (
	"bytes"
	"html"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

func TestTerminal(t *testing.T) {
	for text, want := range map[string]string{
		"größe 日本 👩\u200d💻\n\tnext":  "größe 日本 👩\u200d💻\n\tnext",
		"\x1b[2J\x1b]0;title\a":      `\x1b[2J\x1b]0;title\x07`,
		"safe\rATTACKED\r\n":         "safe\\x0dATTACKED\n",
		"\u009b31m \x9b \x7f \ufffd": `\u009b31m \x9b \x7f ` + "\ufffd",
		"a\u202eb\u2028\U000e0041":   `a\u202eb\u2028\U000e0041`,
	} {
		require.Equal(t, want, Terminal(text))
	}
	require.Equal(t, `one two \x1b`, Line(" one\n\ttwo \x1b\n"))
}

func TestMarkdownLeavesPlainTextReadable(t *testing.T) {
	const text = "n3-cheap: guard_not_read, 12.5% (3 of 24)."
	require.Equal(t, text, Markdown(text))
}

func TestMarkdownRendersAsTheTextAlone(t *testing.T) {
	pieces := []string{
		"a", "1", "1.", "2)", " ", "    ", "\n", "\n\n", "_", "__", "*", "`", "```", "~~", "#", "-", "---", "+", "=", ">", "|", `\`, "!", ":", ".",
		"[x]", "(", ")", "![i](http://h.invalid/i.png)", "<script>", "<!--", "&amp;", "https://h.invalid", "www.h.invalid", "a@h.invalid", "é",
	}
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM))
	render := func(source string) string {
		var page bytes.Buffer
		require.NoError(t, renderer.Convert([]byte(source), &page))
		return page.String()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text string
		for range 1 + random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		if Line(text) == "" {
			continue
		}
		shown := html.EscapeString(Line(text))
		require.Equal(t, "<p>"+shown+"</p>\n", render(Markdown(text)), "%q", text)
		require.Contains(t, render("| h |\n|---|\n| "+Markdown(text)+" |\n"), "<td>"+shown+"</td>", "%q", text)
	}
}

func TestCSVCell(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "plain - a=b": "plain - a=b", "-0.25": "-0.25", "-1e-3": "-1e-3",
		"=1+1": "'=1+1", "+A1": "'+A1", "-1+A1": "'-1+A1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		" \t=1": " \t'=1", "\r=1": `\x0d=1`, "a;=1": "a;'=1", "a\n=1": "a\n'=1",
	} {
		require.Equal(t, want, CSVCell(text))
	}
}

func TestClip(t *testing.T) {
	const text = "aé日👩 tail"
	require.Equal(t, text, Clip(text, len(text)))
	require.Equal(t, "aé…", Clip(text, 8))
	require.Empty(t, Clip(text, -1))
	for limit := range len(text) {
		clipped := Clip(text, limit)
		require.LessOrEqual(t, len(clipped), limit)
		require.True(t, utf8.ValidString(clipped))
		require.True(t, strings.HasPrefix(text, strings.TrimSuffix(clipped, ellipsis)))
	}
}
