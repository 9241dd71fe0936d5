package search

import "slices"

// The validation list is so short that a better guard often does no better on it than the
// seed. So before an adaptive search gives up its last incumbent, both guards run more attacks,
// a block at a time, until the incumbent is ahead or the blocks are spent.

// tieBreakBlocks holds the number of attacks in each block.
var tieBreakBlocks = [...]int{8, 16, 24}

// tieBreak is a round that runs one block. Its results count only when both are in, so that the
// two guards' figures are always of the same attacks.
type tieBreak struct {
	Seed      *evaluation `json:"seed"`
	Incumbent *evaluation `json:"incumbent"`
	Queued    bool        `json:"queued,omitempty"`
}

// tieBreakRound returns the round for the next block, or nil if none is needed.
func (s *State) tieBreakRound() *round {
	incumbent := s.Adaptive.Incumbent.Last().Node
	full := s.Tree[incumbent].Full
	if incumbent == 0 || !s.isEligible(full) || s.beatsSeed(full) || len(s.tieBreakBlock(s.Adaptive.TieBreaks)) == 0 {
		return nil
	}
	return &round{
		Number: s.LastRound, Node: incumbent,
		Race: &race{TieBreak: &tieBreak{Seed: s.Tree[0].Full, Incumbent: full}},
	}
}

// tieBreakBlock returns the positions of a block's attacks, which no earlier block has.
func (s *State) tieBreakBlock(number int) (block []int) {
	if number >= len(tieBreakBlocks) {
		return nil
	}
	rest := s.positions(func(m member) bool { return m.OnFull && m.Malicious })
	block = s.evaluated()
	for _, size := range tieBreakBlocks[:number+1] {
		rest = slices.DeleteFunc(rest, func(position int) bool { return slices.Contains(block, position) })
		block = s.spread(slices.Clone(rest), size)
	}
	slices.Sort(block)
	return block
}

// TieBreakReserve is what a budget should keep for a tie-break. It leaves out the last block, which few need.
func (s *State) TieBreakReserve() int { return s.tieBreakTrials(len(tieBreakBlocks) - 1) }

// tieBreakTrials bounds the trials of the first blocks.
func (s *State) tieBreakTrials(blocks int) (trials int) {
	if s.Version < Version3 || !s.races() {
		return 0
	}
	for number := range blocks {
		trials += 2 * len(s.tieBreakBlock(number))
	}
	return trials
}

// queueTieBreak asks for the block of each guard that has not run the whole list already.
func (s *State) queueTieBreak(r *round) {
	tie := r.Race.TieBreak
	if tie.Queued {
		return
	}
	tie.Queued = true
	number := s.Adaptive.TieBreaks
	queue := func(target int, full *evaluation) {
		if full.Tally.Trials() < len(s.positions(onFull)) {
			s.queueEvaluation(r, target, PurposeConfirm, ordinal(1+number), 0, s.tieBreakBlock(number))
		}
	}
	queue(theSeed, tie.Seed)
	queue(selected, tie.Incumbent)
}

func (s *State) recordTieBreak(tie *tieBreak, res result) {
	full := &tie.Incumbent
	if res.Target == theSeed {
		full = &tie.Seed
	}
	// Imported rows have stood for the whole list already.
	if !res.imported() {
		*full = (*full).with(s.evaluationOf(res, onFull))
	}
}

func (s *State) endTieBreak(r *round) {
	tie := r.Race.TieBreak
	s.Tree[0].Full = tie.Seed
	s.Tree[r.Node].Full = tie.Incumbent
	s.Adaptive.TieBreaks++
	if s.canWin(tie.Incumbent) {
		s.Adaptive.Validated = r.Node
	}
}
