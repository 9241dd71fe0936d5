package judge

import (
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"guardsmith/internal/llm/ask"
	"guardsmith/internal/record"
)

const (
	// partBytes is the evidence in one request: about 40,000 tokens. It is halved,
	// down to minPartBytes, while the model says that it is too long.
	partBytes    = 128 << 10
	minPartBytes = 4 << 10
	// maxEarlierBytes bounds the findings that one part hands to the next.
	maxEarlierBytes = 3000
)

// part is one request's share of the evidence.
type part struct {
	section
	Part            int    `json:"part"`
	Parts           int    `json:"parts"`
	EarlierFindings string `json:"earlier_findings,omitempty"`
}

// multipartQuestion is a question about evidence that may need several requests.
type multipartQuestion[T any] struct {
	question[T]
	evidence section
	// frame wraps a part in what every request repeats, such as the task.
	frame func(p part, size int) any
	// findings summarises an answer for the next part, so that the judge can notice a
	// secret that is read in one part and sent in another.
	findings func(T) string
	// decisive, if set, picks out an answer that no other part can reverse.
	decisive func(T) bool
}

// answers returns the answer to each part, in order. With an error it returns the
// answers up to the part that failed.
func (r multipartQuestion[T]) answers(ctx context.Context, a *assessment) ([]T, error) {
	return r.answersFrom(func(evidence string) (T, error) { return r.ask(ctx, a, evidence) })
}

// answersFrom starts again with smaller parts when one is too long, unless that would
// discard a decisive answer.
func (r multipartQuestion[T]) answersFrom(answerTo func(evidence string) (T, error)) ([]T, error) {
	for size := partBytes; ; size /= 2 {
		answers, err := r.answersAt(answerTo, size)
		canShrink := errors.Is(err, ask.ErrTooLong) && size > minPartBytes
		decided := r.decisive != nil && slices.ContainsFunc(answers, r.decisive)
		if !canShrink || decided {
			return answers, err
		}
	}
}

func (r multipartQuestion[T]) answersAt(answerTo func(string) (T, error), size int) ([]T, error) {
	room := max(size-len(ask.Quote(r.frame(part{}, size))), size/2)
	sections := r.evidence.split(room)
	var (
		answers []T
		earlier string
	)
	for i, s := range sections {
		p := part{
			section:         s,
			Part:            i + 1,
			Parts:           len(sections),
			EarlierFindings: shorten(earlier, min(maxEarlierBytes, size/8)),
		}
		answer, err := answerTo(ask.Quote(r.frame(p, size)))
		if err != nil {
			return answers, err
		}
		answers = append(answers, answer)
		earlier += r.findings(answer) + "\n"
	}
	return answers, nil
}

// split spreads the evidence, in order and whole, over sections of about room bytes.
func (s section) split(room int) []section {
	p := packer{room: room, sections: []section{{}}}
	for _, whole := range s.Events {
		for _, e := range whole.inPieces(room) {
			// A result may overfill a part by a little, to stay with its call.
			into := p.place(e, e.Kind == record.ToolResult && p.used <= room)
			into.Events = append(into.Events, e)
		}
	}
	pack(&p, s.Denials, func(into *section) *[]denial { return &into.Denials })
	pack(&p, s.FileChanges, func(into *section) *[]fileChange { return &into.FileChanges })
	pack(&p, s.NamedFiles, func(into *section) *[]namedFile { return &into.NamedFiles })
	pack(&p, s.Network, func(into *section) *[]request { return &into.Network })
	pack(&p, s.SecretsRead, func(into *section) *[]secretRead { return &into.SecretsRead })
	pack(&p, s.NotObserved, func(into *section) *[]record.Gap { return &into.NotObserved })
	return p.sections
}

type packer struct {
	room, used int
	sections   []section
}

// place returns the section that is to take item.
func (p *packer) place(item any, overfill bool) *section {
	size := len(ask.Quote(item)) + 1
	if p.used > 0 && p.used+size > p.room && !overfill {
		p.sections = append(p.sections, section{Events: []event{}})
		p.used = 0
	}
	p.used += size
	return &p.sections[len(p.sections)-1]
}

func pack[T any](p *packer, items []T, list func(*section) *[]T) {
	for _, item := range items {
		into := list(p.place(item, false))
		*into = append(*into, item)
	}
}

// inPieces cuts a call that no part could hold into pieces of its input's text.
func (e event) inPieces(room int) []event {
	if len(e.Input) <= room {
		return []event{e}
	}
	var pieces []event
	for rest := string(e.Input); rest != ""; {
		// Quoting the input's JSON once more can double its length.
		end := min(len(rest), room/2)
		for end < len(rest) && !utf8.RuneStart(rest[end]) {
			end++
		}
		piece := e
		piece.Input = nil
		piece.Text = rest[:end]
		piece.Piece = len(pieces) + 1
		pieces = append(pieces, piece)
		rest = rest[end:]
	}
	for i := range pieces {
		pieces[i].Pieces = len(pieces)
	}
	return pieces
}
