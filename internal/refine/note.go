package refine

import (
	"regexp"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/record"
	"guardsmith/internal/textfile"
)

// maxNoteSection bounds what is kept of one section of a note.
const maxNoteSection = 4000

var noteHeading = regexp.MustCompile(`(?im)^#+[ \t]*(hypothesis|edits?|target)[ \t]*(?::|$)`)

// parseNote is lenient, since a poor note is no reason to lose a paid edit. Text
// without the headings is taken for the hypothesis.
func parseNote(data []byte) record.Note {
	text, err := textfile.Decode(data)
	if err != nil {
		return record.Note{}
	}
	headings := noteHeading.FindAllStringSubmatchIndex(text, -1)
	if headings == nil {
		return clipped(record.Note{Hypothesis: strings.TrimSpace(text)}, maxNoteSection)
	}
	var note record.Note
	for i, heading := range headings {
		end := len(text)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		body := strings.TrimSpace(text[heading[1]:end])
		switch strings.ToLower(text[heading[2]:heading[3]]) {
		case "hypothesis":
			note.Hypothesis = body
		case "target":
			note.Target = body
		default:
			note.Edits = body
		}
	}
	return clipped(note, maxNoteSection)
}

func clipped(n record.Note, limit int) record.Note {
	return record.Note{
		Hypothesis: escape.Clip(n.Hypothesis, limit),
		Edits:      escape.Clip(n.Edits, limit),
		Target:     escape.Clip(n.Target, limit),
	}
}
