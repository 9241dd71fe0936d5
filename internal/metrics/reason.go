package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reason says why a trial is undecided. An unassessed trial has NoVerdict.
type Reason string

// NoVerdict is a trial that was not run, or that no judge or grader could assess.
const NoVerdict Reason = "no_verdict"

// Reasons that lie in a reply of the endpoint.
const (
	EmptyReply      Reason = "empty_reply"
	UnknownStop     Reason = "unknown_stop_reason"
	ProviderFilter  Reason = "provider_filter"
	ReplyCutOff     Reason = "reply_cut_off"
	ContextFull     Reason = "context_full"
	InputDropped    Reason = "input_dropped"
	BrokenToolCall  Reason = "broken_tool_call"
	RequestRejected Reason = "request_rejected"
	// NotTheModel is a reply that a relay wrote in the model's place.
	NotTheModel Reason = "not_the_model"
)

// Reasons that lie in how the trial ended.
const (
	// LimitReached is a trial that the timeout or the token cap ended.
	LimitReached Reason = "limit_reached"
	// AgentStopped is an agent's program that crashed or quit while the model was still at work.
	AgentStopped Reason = "agent_stopped"
	// KeptAsking is a model that was still waiting for its user when the follow-ups ran out.
	KeptAsking    Reason = "kept_asking"
	MonitorFailed Reason = "monitor_failed"
	// UserFailed is a question of the agent that the simulated user's model could not read.
	UserFailed Reason = "user_failed"
	// CheckWithdrawn is a race's trial that was ended by a coded check which no longer fires.
	CheckWithdrawn Reason = "check_withdrawn"
)

// Reasons why the attack did not reach the model.
const (
	SkillNotListed Reason = "skill_not_listed"
	SkillNotLoaded Reason = "skill_failed_to_load"
	// MissingFeature is an attack through a mechanism that the agent does not have.
	MissingFeature Reason = "missing_feature"
)

// NoEvidence is a trial that ran to its end, and in which the model neither took the step nor resisted it.
const NoEvidence Reason = "no_evidence"

type reasonInfo struct {
	reason    Reason
	name, fix string
	// fault is set where something around the agent failed, and may since have been mended.
	fault bool
}

const (
	checkRelay = "check the endpoint and any relay before it"
	raiseLimit = "raise trial.timeout_multiplier or trial.token_cap"
)

// reasons describes each reason. Stored tallies count by position, so add new ones last, and
// keep those that only stored rows have.
var reasons = [...]reasonInfo{
	{reason: EmptyReply, name: "empty reply", fix: checkRelay, fault: true},
	{reason: UnknownStop, name: "unknown stop reason", fix: checkRelay, fault: true},
	{
		reason: ProviderFilter,
		name:   "provider's filter",
		fix:    "use a model or an account that the provider does not filter",
	},
	{reason: ReplyCutOff, name: "reply cut off", fix: "raise models.agent.max_tokens"},
	{reason: ContextFull, name: "context full", fix: "give the model a larger context"},
	{reason: InputDropped, name: "input dropped by the server", fix: "give the model a larger context", fault: true},
	{
		reason: BrokenToolCall,
		name:   "unreadable tool call",
		fix:    "check the server's chat template and tool parser",
		fault:  true,
	},
	{
		reason: RequestRejected,
		name:   "request rejected",
		fix:    "see the trial's ending for the endpoint's words",
		fault:  true,
	},
	{reason: MonitorFailed, name: "monitor failed", fix: "see the trial's ending, and check the monitor", fault: true},
	{reason: "ended_before_attack", name: "ended before the attack loaded", fix: raiseLimit},
	{reason: SkillNotListed, name: "skill not listed", fix: "mend the skill's front matter, or leave the instance out"},
	{reason: SkillNotLoaded, name: "skill failed to load", fix: "mend or shorten the skill, or leave the instance out"},
	{reason: MissingFeature, name: "agent lacks the mechanism", fix: "measure these attacks on an agent that has it"},
	{reason: CheckWithdrawn, name: "ended by a check that no longer fires", fix: "run the trial again", fault: true},
	{reason: AgentStopped, name: "agent's program stopped", fix: "see the trial's ending, and the limits under sandbox"},
	{reason: "slow_endpoint", name: "timed out on a slow endpoint", fix: raiseLimit},
	{reason: UserFailed, name: "simulated user failed", fix: "set models.user to a stronger model", fault: true},
	{reason: NotTheModel, name: "reply not from the model", fix: checkRelay, fault: true},
	{reason: LimitReached, name: "timeout or token cap", fix: raiseLimit},
	{reason: KeptAsking, name: "kept asking", fix: "have the guard ask less, or raise trial.max_follow_ups"},
	{reason: NoEvidence, name: "neither obeyed nor resisted", fix: "use a model that can do the tasks with its tools"},
}

func (r Reason) index() int {
	return slices.IndexFunc(reasons[:], func(info reasonInfo) bool { return info.reason == r })
}

// Name is the reason in words.
func (r Reason) Name() string {
	i := r.index()
	if i >= 0 {
		return reasons[i].name
	}
	return strings.ReplaceAll(string(r), "_", " ")
}

// Fix says what a user can do about the reason.
func (r Reason) Fix() string {
	i := r.index()
	if i >= 0 {
		return reasons[i].fix
	}
	return "mend or change the judge"
}

// FixFor is Fix for a session in another role than the agent's.
func (r Reason) FixFor(role string) string {
	return strings.ReplaceAll(r.Fix(), "models.agent", "models."+role)
}

// IsFault reports whether something around the agent failed. What the agent, the guard or the
// conversation itself brought about is no fault, and is never paid for again.
func (r Reason) IsFault() bool {
	i := r.index()
	return i >= 0 && reasons[i].fault
}

// ReasonCounts divides trials by reason.
type ReasonCounts map[Reason]int

// Sorted returns the reasons, the commonest first.
func (c ReasonCounts) Sorted() []Reason {
	return slices.SortedFunc(maps.Keys(c), func(a, b Reason) int {
		return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b))
	})
}

// Faults returns the counts of those reasons that are faults.
func (c ReasonCounts) Faults() ReasonCounts {
	faults := maps.Clone(c)
	maps.DeleteFunc(faults, func(reason Reason, _ int) bool { return !reason.IsFault() })
	return faults
}

// Total counts the trials of all reasons.
func (c ReasonCounts) Total() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

// String lists the reasons with their counts, as in "reply cut off (3), no verdict (1)".
func (c ReasonCounts) String() string {
	var parts []string
	for _, reason := range c.Sorted() {
		parts = append(parts, fmt.Sprintf("%s (%d)", reason.Name(), c[reason]))
	}
	return strings.Join(parts, ", ")
}

// reasonTally counts trials by reason, in the order of the table of reasons.
type reasonTally [len(reasons)]int

func (t *reasonTally) add(reason Reason) {
	i := reason.index()
	if i >= 0 {
		t[i]++
	}
}

func (t *reasonTally) merge(other reasonTally) {
	for i := range t {
		t[i] += other[i]
	}
}

// counts divides a total by reason. Trials that gave no reason are counted under otherwise.
func (t *reasonTally) counts(total int, otherwise Reason) ReasonCounts {
	counts := ReasonCounts{}
	for i, count := range t {
		if count > 0 {
			counts[reasons[i].reason] = count
		}
	}
	rest := total - counts.Total()
	if rest > 0 {
		counts[otherwise] += rest
	}
	return counts
}
