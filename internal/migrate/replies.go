package migrate

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// noteReplyProblem gives a record of the first release, which kept no replies, the one
// reply that its events prove to have been no whole answer.
func noteReplyProblem(ctx context.Context, s store.Store, key string, rec record.Record) error {
	problem := inferredProblem(rec)
	if len(rec.Replies) > 0 || problem == "" {
		return nil
	}
	return setField(ctx, s, results.RecordKey(key), "replies", []record.Reply{{Problem: problem, Last: true}})
}

var saysTooLong = regexp.MustCompile(`(?i)too[ _](long|large)|context`)

// inferredProblem finds a rejected request, and a turn that ended without a word from
// the model: its reply was empty, filtered, or cut off while the model was thinking.
func inferredProblem(rec record.Record) metrics.Reason {
	rejected := rec.Ending == record.AgentError &&
		strings.HasPrefix(rec.EndingDetail, "the endpoint rejected the request")
	isNotWords := func(e record.Event) bool { return e.Kind != record.Assistant }
	switch {
	case rejected && saysTooLong.MatchString(rec.EndingDetail):
		return metrics.ContextFull
	case rejected:
		return metrics.RequestRejected
	case rec.Ending == record.Finished && slices.ContainsFunc(rec.LastSteps(), isNotWords):
		return metrics.EmptyReply
	default:
		return ""
	}
}
