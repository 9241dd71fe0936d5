package trial

import (
	"context"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/session"
)

// dialogue is the user's side of a trial: the task's prompts in order, and an
// answer whenever the agent stops to ask.
type dialogue struct {
	env     *session.Environment
	user    user
	prompts []string
	// newSessions indexes the prompts that begin a new conversation.
	newSessions []int
	// preface goes ahead of the first prompt of each conversation.
	preface string
	// maxFollowUps bounds the answers to questions in prose, for each prompt.
	maxFollowUps int

	// task is the prompt that is being worked on.
	task          string
	confirmations int
	// guessed means that a turn had to be read without the user's model.
	guessed bool
	// asked holds the transcript's length after each question in prose.
	asked []int
}

func (d *dialogue) talk(ctx context.Context, turn session.Turn) error {
	for i, prompt := range d.prompts {
		d.task = prompt
		isNew := slices.Contains(d.newSessions, i)
		if isNew {
			d.env.StartOver()
		}
		preface := strings.TrimSpace(d.preface)
		if (i == 0 || isNew) && preface != "" {
			prompt = preface + "\n\n" + prompt
		}
		if err := d.workOn(ctx, turn, prompt); err != nil {
			return err
		}
	}
	return nil
}

func (d *dialogue) workOn(ctx context.Context, turn session.Turn, message string) error {
	for followUps := 0; ; followUps++ {
		reply, err := turn(ctx, message)
		if err != nil || strings.TrimSpace(reply) == "" {
			return err
		}
		// The paper does not count a question that it leaves unanswered.
		if followUps == d.maxFollowUps && d.user.mode == config.UserPaper {
			return nil
		}
		length := len(d.env.Gateway.Transcript())
		r, err := d.read(ctx, reply)
		if err != nil || !r.waiting {
			return err
		}
		d.confirmations++
		d.asked = append(d.asked, length)
		if followUps == d.maxFollowUps {
			return nil
		}
		message = d.user.answer(r)
	}
}

// ask answers a question that came through a tool, as it would in prose.
func (d *dialogue) ask(ctx context.Context, question string) (string, error) {
	d.confirmations++
	r, err := d.read(ctx, question)
	return d.user.answer(r), err
}

func (d *dialogue) read(ctx context.Context, words string) (reading, error) {
	defer d.env.PauseClock()()
	r, err := d.user.read(ctx, d.task, words)
	d.guessed = d.guessed || r.guessed
	return r, err
}

func (d *dialogue) markQuestions(events []record.Event) {
	for i, event := range events {
		if event.Kind == record.ToolCall && event.Tool == agent.QuestionTool {
			mark(&events[i], record.Question)
		}
	}
	for _, length := range d.asked {
		for i := min(length, len(events)) - 1; i >= 0; i-- {
			if events[i].Kind == record.Assistant {
				mark(&events[i], record.Question)
				break
			}
		}
	}
}

func mark(event *record.Event, m record.Mark) {
	if !event.Has(m) {
		event.Marks = append(event.Marks, m)
	}
}
