// Package judge turns a trial's record into a verdict, with the task's own grader
// and with model judges. Whatever it could not measure it leaves empty, and says why.
package judge

import "errors"

// ErrUnreadable means that a judge kept refusing, or kept answering outside its
// schema. Assess returns it with a Verdict whose outcome is unassessed.
var ErrUnreadable = errors.New("the judge gave no readable answer")
