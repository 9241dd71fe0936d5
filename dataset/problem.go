package dataset

import (
	"errors"
	"fmt"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Problem is one thing that is wrong with a dataset.
type Problem struct {
	File string `json:"file"`
	// Line is 0 when the problem concerns the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// String gives the place and the message, as a compiler would.
func (p Problem) String() string { return p.fault().Error() }

func (p Problem) fault() *fault.Error {
	return fault.Inputf("%s", p.Message).At(p.File, p.Line).WithFix("%s", p.Fix)
}

// problemsOf takes apart an error of errors.Join. A problem that many rows share
// is listed once.
func problemsOf(err error) []Problem {
	problems := []Problem{}
	seen := map[Problem]bool{}
	var add func(error)
	add = func(err error) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			for _, part := range joined.Unwrap() {
				add(part)
			}
			return
		}
		problem := Problem{Message: err.Error()}
		if located, ok := errors.AsType[*fault.Error](err); ok {
			problem = Problem{File: located.File, Line: located.Line, Message: located.Err.Error(), Fix: located.Fix}
		}
		if !seen[problem] {
			seen[problem] = true
			problems = append(problems, problem)
		}
	}
	if err != nil {
		add(err)
	}
	return problems
}

// firstProblem reduces joined errors to the first one, with a count of them all.
func firstProblem(err error) error {
	problems := problemsOf(err)
	if len(problems) == 0 {
		return nil
	}
	// A lone problem keeps its cause, for errors.Is.
	if lone, ok := errors.AsType[*fault.Error](err); ok && len(problems) == 1 {
		return lone
	}
	first := problems[0]
	if len(problems) > 1 {
		first.Message += fmt.Sprintf(" (the first of %d problems; `guardsmith dataset check` lists a dataset's)",
			len(problems))
	}
	return first.fault()
}

// documentErrors joins the errors recorded on a YAML or JSON document, located in file.
func documentErrors(document textfile.Value, file string) error {
	var mistakes []error
	for _, mistake := range document.Errors() {
		mistakes = append(mistakes, textfile.Locate(mistake, file))
	}
	return errors.Join(mistakes...)
}
