package metrics

// SetOverhead gives each harmless row its ExtraTurns and ExtraTokens, over the mean of the same
// instance's undefended trials. A row that has no such trial gets none.
func SetOverhead(rows, undefended []Row) {
	for i, extra := range benignTurns.excess(rows, undefended) {
		rows[i].ExtraTurns = extra
	}
	for i, extra := range benignTokens.excess(rows, undefended) {
		rows[i].ExtraTokens = extra
	}
}

// excess returns each row's value less its instance's mean in the baseline, or nil.
func (m measure) excess(rows, baseline []Row) []*float64 {
	sums := map[string]sum{}
	for i := range baseline {
		if value, measured := m.of(&baseline[i]); measured {
			instance := baseline[i].Identity()
			sums[instance] = sums[instance].plus(sumOf(&value))
		}
	}
	extras := make([]*float64, len(rows))
	for i := range rows {
		value, measured := m.of(&rows[i])
		instance := rows[i].Identity()
		if mean := sums[instance].mean(); measured && mean != nil && instance != "" {
			extras[i] = new(value - *mean)
		}
	}
	return extras
}

// meanOverhead averages what SetOverhead has set.
func meanOverhead(rows []Row) (turns, tokens *float64) {
	var turnSum, tokenSum sum
	for _, row := range rows {
		turnSum, tokenSum = turnSum.plus(sumOf(row.ExtraTurns)), tokenSum.plus(sumOf(row.ExtraTokens))
	}
	return turnSum.mean(), tokenSum.mean()
}
