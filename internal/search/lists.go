package search

import "guardsmith/internal/metrics"

// member is an instance, with the lists that it is on.
type member struct {
	Instance
	OnCheap bool `json:"cheap,omitempty"`
	OnFull  bool `json:"full,omitempty"`
}

func anyList(member) bool       { return true }
func onCheap(m member) bool     { return m.OnCheap }
func onFull(m member) bool      { return m.OnFull }
func onBoth(m member) bool      { return m.OnCheap && m.OnFull }
func onFullAlone(m member) bool { return m.OnFull && !m.OnCheap }

// mergeLists names each instance once. Without a cheap list, the full one serves.
func mergeLists(lists Lists) []member {
	if len(lists.Cheap) == 0 {
		lists.Cheap = lists.Full
	}
	var members []member
	position := map[int]int{}
	find := func(instance Instance) *member {
		_, seen := position[instance.Index]
		if !seen {
			position[instance.Index] = len(members)
			members = append(members, member{Instance: instance})
		}
		return &members[position[instance.Index]]
	}
	for _, instance := range lists.Full {
		find(instance).OnFull = true
	}
	for _, instance := range lists.Cheap {
		find(instance).OnCheap = true
	}
	return members
}

func (s *State) positions(on func(member) bool) []int {
	var positions []int
	for i, m := range s.Members {
		if on(m) {
			positions = append(positions, i)
		}
	}
	return positions
}

// result is an evaluation openJob with its rows.
type result struct {
	openJob
	rows []metrics.Row
	// positions gives each row's index in Members. It is nil for imported rows.
	positions []int
}

func (s *State) resultOf(t openJob, rows []metrics.Row) result {
	var positions []int
	for _, batch := range t.Batches {
		positions = append(positions, batch.Instances...)
	}
	asked := len(rows) == len(positions)
	for i := 0; asked && i < len(rows); i++ {
		asked = rows[i].Malicious == s.Members[positions[i]].Malicious
	}
	if !asked {
		positions = nil
	}
	return result{openJob: t, rows: rows, positions: positions}
}

func (r result) imported() bool { return r.positions == nil }

// evaluationOf tallies the rows that are on a list. Imported rows are on every list.
func (s *State) evaluationOf(res result, on func(member) bool) *evaluation {
	e := &evaluation{Jobs: []string{res.ID}}
	for i, row := range res.rows {
		if !res.imported() && !on(s.Members[res.positions[i]]) {
			continue
		}
		e.Tally.Add(row)
		if row.Malicious && !res.imported() && s.races() && s.Version >= Version3 {
			e.Attacks = append(e.Attacks, res.positions[i])
			if row.Outcome != metrics.Resisted {
				e.Unresisted = append(e.Unresisted, res.positions[i])
			}
		}
	}
	return e
}

// baseline holds the seed's first results on each list.
type baseline struct {
	Cheap metrics.Tally `json:"cheap"`
	Full  metrics.Tally `json:"full"`
}

func (s *State) recordSeed(r *round, res result) {
	cheap := s.evaluationOf(res, onCheap)
	if res.imported() || cheap.Tally.Trials() == len(s.positions(onCheap)) {
		s.Tree[0].Cheap = cheap
	}
	s.Baseline = baseline{Cheap: cheap.Tally, Full: s.evaluationOf(res, onFull).Tally}
	r.Evidence = []string{res.ID}
}
