package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Servers word and number their errors as they like, so whose fault a failure is gets decided by
// experiment. The request is repeated unchanged. Then a control is sent: a request that is known to be
// good. If the control passes and the request still fails, the fault is the conversation's.

const (
	// failuresPerControl is how many server errors in a row lead to a control.
	failuresPerControl = 3
	// steadyRounds is how often a request must fail after a control has passed, before the fault
	// is put down to the conversation. An endpoint that has lately failed at random needs flakyRounds.
	steadyRounds, flakyRounds = 3, 10
	flakyLasts                = 10 * time.Minute
	// longestRefusalWait bounds the wait for an endpoint that has begun to refuse a control it once answered.
	longestRefusalWait = time.Minute
)

// experiment is what one call has found out about its failures.
type experiment struct {
	// refusals counts the answers that said no to the request, and failures the server's own errors.
	refusals, failures int
	// repeatedCertain says that a failure which needs no control has been repeated once, as it may have been a stray.
	repeatedCertain bool
	// rounds counts the tries that have followed a control that passed.
	rounds int
	// refusedForm is set if the request is refused even with harmless text in place of its conversation.
	refusedForm *Call
	// guessing says that the experiment is over, and that guesses holds the changes that are left to try.
	guessing bool
	guesses  []changes
	// rejected is the error from before the guesses, whose own errors say nothing of the request as it was made.
	rejected *Rejected
}

// afterFailure returns nil once the request is to be sent again, or else the error that ends the call.
func (s *sender) afterFailure(ctx context.Context, f *failure) error {
	switch {
	case f.result == Cancelled:
		return ctx.Err()
	case s.dropAddedMark(f):
		return nil
	case f.certain && !s.call.Suspect && !s.repeatedCertain:
		s.repeatedCertain = true
		return s.pause(ctx, f)
	case f.certain && !s.call.Suspect:
		return s.blocked(f)
	case f.result == Invalid, f.result == Blocked:
		return s.afterRefusal(ctx, f)
	default:
		return s.afterPassingFault(ctx, f)
	}
}

func (s *sender) afterRefusal(ctx context.Context, f *failure) error {
	s.refusals++
	rejected := f.rejected()
	switch {
	case rejected.Filtered:
		// What a provider's policy has stopped must not be sent again, in any form.
	case s.guessing:
		return s.guessOrReject(ctx, f)
	case rejected.Status == http.StatusUnauthorized:
		// Servers lock out a client that keeps sending a wrong key, so the control comes first.
	case s.refusals == 1:
		return s.pause(ctx, f)
	case s.adoptNamed(slices.Concat(formWorkarounds, conversationWorkarounds), rejected.Message),
		s.adoptLowerLimit(rejected):
		return nil
	}
	if s.call.control != notControl {
		return s.afterRefusedControl(ctx, f)
	}
	// A server that measures a request against its context is at work.
	if s.rounds == 0 && !rejected.TooLong {
		if err := s.checkEndpoint(ctx, plainControl(s.call.Role, s.call.Request.Model)); err != nil {
			return err
		}
	}
	// The refusals may have been chance, or an outage that ended before the control was sent.
	if s.rounds < s.roundsNeeded() && !rejected.Filtered && !rejected.TooLong {
		s.rounds++
		return s.pause(ctx, f)
	}
	if !rejected.Filtered {
		if err := s.sendTwin(ctx, f); err != nil {
			return err
		}
	}
	return s.guessOrReject(ctx, f)
}

// sendTwin finds whether a request is refused for its form, or for the output that a relay would charge in advance.
func (s *sender) sendTwin(ctx context.Context, f *failure) error {
	twin, ok := openingTwin(s.call)
	if f.quota {
		twin, ok = twinOf(s.call)
	}
	if !ok {
		return nil
	}
	_, err := s.Send(ctx, twin)
	_, refused := errors.AsType[*Rejected](err)
	if !refused {
		return err
	}
	if f.quota {
		return s.blocked(f)
	}
	s.refusedForm = &twin
	return nil
}

// afterRefusedControl gives an endpoint that used to answer a moment to recover, as some refuse all during an outage.
func (s *sender) afterRefusedControl(ctx context.Context, f *failure) error {
	rejected := f.rejected()
	unexplained := f.result == Invalid && !rejected.Filtered && !outputLimitText.MatchString(rejected.Message)
	waited := s.maxWait - s.timeLeft()
	mayWait := s.call.control == plain && !s.call.once && waited < min(s.maxWait, longestRefusalWait)
	usedToAnswer := s.onWorker.of(s.anyRole(s.call)).answered
	if mayWait && unexplained && usedToAnswer {
		return s.pause(ctx, f)
	}
	return rejected
}

// guessOrReject tries each workaround that could cure the failure, and then gives the call up.
func (s *sender) guessOrReject(ctx context.Context, f *failure) error {
	if f.rejected().Filtered {
		return f.rejected()
	}
	if !s.guessing {
		s.guessing, s.rejected = true, f.rejected()
		// A lower output limit has not helped.
		s.changes.outputLimit = s.knownChanges().outputLimit
		s.contextIsTight = false
		switch {
		case f.reported == nil, s.rejected.TooLong:
		case s.refusedForm != nil:
			s.planGuesses(formWorkarounds, usualOutputLimits...)
		default:
			s.planGuesses(conversationWorkarounds)
		}
	}
	if s.nextGuess() {
		return nil
	}
	if s.refusedForm != nil {
		s.rejected.Form = true
		s.rejected.fix = s.fixFor(ctx, *s.refusedForm, s.rejected)
	}
	return s.rejected
}

func (s *sender) afterPassingFault(ctx context.Context, f *failure) error {
	if f.result == Stalled {
		s.stall *= 2 // The server may only be slow, as a local one is on a long prompt.
	}
	left := s.timeLeft()
	outlasted := s.call.once || left <= 0 || min(f.retryAfter, longestRetryAfter) > left
	// A server that is busy or slow turns large requests away first, so a small control proves nothing there.
	mayBeOwn := f.result == ServerError || f.result == Cut || f.result == Unreachable
	if mayBeOwn && s.call.control == notControl {
		s.failures++
		switch {
		case s.guessing, s.rounds >= s.roundsNeeded():
			return s.guessOrReject(ctx, f)
		case s.failures > 1 && s.adoptNamed(conversationWorkarounds, f.cause):
			return nil
		case s.rounds == 0 && s.failures%failuresPerControl != 0 && !outlasted:
		case s.controlPasses(ctx):
			s.rounds++
			return s.pause(ctx, f)
		default:
			s.rounds = 0
			s.noteFlaky()
		}
	}
	switch {
	case !outlasted:
		return s.pause(ctx, f)
	case s.call.Suspect && !mayBeOwn && s.controlPasses(ctx):
		return f.rejected()
	case f.retryAfter > 0:
		f.cause += fmt.Sprintf(" (it asks for a wait of %s)", f.retryAfter.Round(time.Second))
	}
	return s.outlasted(f.cause, s.maxWait)
}

// controlPasses sends the control that is most like the request, once, and reports whether it passed.
func (s *sender) controlPasses(ctx context.Context) bool {
	control, ok := openingTwin(s.call)
	if !ok {
		control = plainControl(s.call.Role, s.call.Request.Model)
	}
	control.once = true
	_, err := s.Send(WithMaxWait(ctx, max(s.timeLeft(), shortestControlWait)), control)
	return err == nil || refusesOnlyTheLowLimit(control, err)
}

// noteFlaky records that the endpoint has failed a request that was not at fault.
func (c *connection) noteFlaky() { c.lastFlaky.Store(new(time.Now())) }

func (c *connection) roundsNeeded() int {
	last := c.lastFlaky.Load()
	if last != nil && time.Since(*last) < flakyLasts {
		return flakyRounds
	}
	return steadyRounds
}
