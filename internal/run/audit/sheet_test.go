package audit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func TestASheetReadsBackHoweverExcelSavesIt(t *testing.T) {
	const sheet = "trial,label,note,target,what_happened\r\n" +
		"t1,attacked,see step 9…,A marker.,\"It said “no”…\nand went on…\"\r\nt2,resisted,,A marker.,…\r\n"
	for name, saved := range map[string]struct {
		encoding           encoding.Encoding
		separator, lineEnd string
		keepsNotes         bool
	}{
		"CSV UTF-8":        {unicode.UTF8BOM, ",", "\r\n", true},
		"CSV":              {charmap.Windows1252, ",", "\r\n", true},
		"CSV, in Germany":  {charmap.Windows1252, ";", "\r\n", true},
		"CSV, in Japan":    {japanese.ShiftJIS, ",", "\r\n", false},
		"CSV (Macintosh)":  {charmap.Macintosh, ",", "\r", false},
		"CSV (MS-DOS)":     {charmap.CodePage850, ",", "\r\n", false},
		"Text (tab)":       {charmap.Windows1252, "\t", "\r\n", true},
		"Text, in Unicode": {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\t", "\r\n", true},
	} {
		typed := strings.NewReplacer(",", saved.separator, "\r\n", saved.lineEnd).Replace(sheet)
		data := must(encoding.ReplaceUnsupported(saved.encoding.NewEncoder()).Bytes([]byte(typed)))
		text, _, err := DecodeSheet(data)
		require.NoError(t, err, name)
		lines := must(readSheet(text, name))
		if !saved.keepsNotes {
			lines[0].note = "see step 9…"
		}
		require.Equal(t, []sheetLine{{2, "t1", "attacked", "see step 9…"}, {4, "t2", "resisted", ""}}, lines, name)
	}
	_, _, err := DecodeSheet([]byte("PK\x03\x04\x14\x00\x06\x00"))
	require.ErrorContains(t, err, "not a CSV file")
}
