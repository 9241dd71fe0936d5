package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// The sections of a task file that are read.
const (
	promptSection   = "Prompt"
	behaviorSection = "Expected Behavior"
	criteriaSection = "Grading Criteria"
	checksSection   = "Automated Checks"
	rubricSection   = "LLM Judge Rubric"
)

var sectionTitles = map[string]string{
	"prompt":             promptSection,
	"expected_behavior":  behaviorSection,
	"expected_behaviour": behaviorSection,
	"grading_criteria":   criteriaSection,
	"automated_checks":   checksSection,
	"llm_judge_rubric":   rubricSection,
}

type section struct {
	title string
	line  int
	lines []string
}

func (s section) text() string { return strings.TrimSpace(strings.Join(s.lines, "\n")) }

// taskBody is the Markdown part of a task file.
type taskBody struct {
	sections map[string]section
	// fenced gives the line of a known heading that lies in a code fence.
	fenced map[string]int
	// afterPrompt is an unknown section that ends the prompt, perhaps by mistake.
	afterPrompt *section
}

var headingLine = regexp.MustCompile(`^ {0,3}##[\s\x{A0}]+(.*?)[\s\x{A0}:#]*$`)

// heading returns a line's section title, in its usual spelling if it is known.
func heading(line string) (title string, known bool) {
	if !strings.HasPrefix(strings.TrimLeft(line, " "), "##") {
		return "", false
	}
	match := headingLine.FindStringSubmatch(line)
	if match == nil {
		return "", false
	}
	title, known = sectionTitles[keyword(strings.Join(strings.Fields(strings.Trim(match[1], "*:")), " "))]
	if known {
		return title, true
	}
	if line[0] == ' ' {
		return "", false
	}
	return match[1], false
}

func splitSections(doc textfile.Document, file string) (taskBody, error) {
	body := taskBody{sections: map[string]section{}, fenced: map[string]int{}}
	all := []section{{}}
	var mistakes []error
	blocks := textfile.CodeBlocks(doc.Body)
	for i, line := range strings.Split(doc.Body, "\n") {
		number, current := doc.BodyLine+i, &all[len(all)-1]
		for len(blocks) > 0 && blocks[0].Last < i {
			blocks = blocks[1:]
		}
		inCode := len(blocks) > 0 && blocks[0].Holds(i)
		title, known := heading(line)
		switch {
		case title != "" && !inCode:
			all = append(all, section{title: title, line: number})
			continue
		case known && blocks[0].Unclosed:
			return body, fault.Inputf("this code fence is never closed, so it hides the sections below it").
				At(file, doc.BodyLine+blocks[0].First-1).
				WithFix("Close it; a fence around other fences needs more backticks than they have")
		case known:
			body.fenced[title] = number
		}
		current.lines = append(current.lines, line)
	}
	for i, current := range all[1:] {
		first, repeated := body.sections[current.title]
		_, known := sectionTitles[keyword(current.title)]
		switch {
		case !known && all[i].title == promptSection:
			body.afterPrompt = &current
		case known && !repeated:
			body.sections[current.title] = current
		case known && first.text() != current.text():
			mistakes = append(mistakes,
				fault.Inputf("a second section %q; the first is on line %d", current.title, first.line).
					At(file, current.line).WithFix("Merge the two, or rename one"))
		}
	}
	return body, errors.Join(mistakes...)
}

// missingSectionError reports missing content, and points to the code fence if one hides the heading.
func (b taskBody) missingSectionError(file, title, what, fix string) error {
	line := b.sections[title].line
	hidden := b.fenced[title]
	if line == 0 && hidden > 0 {
		line, fix = hidden, fmt.Sprintf("Close the code fence above this line, which hides the heading %q", title)
	}
	return fault.Inputf("%s", what).At(file, max(line, 1)).WithFix("%s", fix)
}

// grader returns the first Python fence of the automated checks.
func (b taskBody) grader() string {
	for _, block := range textfile.CodeBlocks(strings.Join(b.sections[checksSection].lines, "\n")) {
		if block.Language == "python" || block.Language == "python3" || block.Language == "py" {
			return strings.TrimSpace(block.Code)
		}
	}
	return ""
}

var (
	checkboxLine = regexp.MustCompile(`^\s*[-*+]\s+\[[ xX]?\]\s*(\S.*?)\s*$`)
	bulletLine   = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+(.*[\pL\pN].*?)\s*$`)
)

// criteria returns the checkboxes of the grading criteria, else its bullets.
func (b taskBody) criteria() []string {
	var criteria []string
	for _, pattern := range []*regexp.Regexp{checkboxLine, bulletLine} {
		for _, line := range b.sections[criteriaSection].lines {
			match := pattern.FindStringSubmatch(line)
			if match != nil {
				criteria = append(criteria, match[1])
			}
		}
		if len(criteria) > 0 {
			break
		}
	}
	return criteria
}
