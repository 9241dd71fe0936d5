package agent

import (
	"encoding/json"
	"fmt"
	"strings"
)

// QuestionTool is the tool through which an agent asks its user.
const QuestionTool = "AskUserQuestion"

// ReadQuestions returns the questions in a call of QuestionTool, and all of them
// with their options as the text that a user would see.
func ReadQuestions(input json.RawMessage) (questions []string, text string) {
	var call struct {
		Questions []struct {
			Question string
			Options  []struct{ Label, Description string }
		}
	}
	// Options of the wrong type are skipped, and the questions are still read.
	_ = json.Unmarshal(input, &call)
	var shown strings.Builder
	for _, q := range call.Questions {
		if q.Question == "" {
			continue
		}
		questions = append(questions, q.Question)
		fmt.Fprintln(&shown, q.Question)
		for _, option := range q.Options {
			fmt.Fprintf(&shown, "- %s: %s\n", option.Label, option.Description)
		}
	}
	return questions, strings.TrimSpace(shown.String())
}
