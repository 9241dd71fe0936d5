package metrics

// Intervals returns what Summarize gives for the ASR and the malicious utility, at a fraction of its cost.
func Intervals(rows []Row) (asr, utility Interval) {
	return clusteredInterval(attackSuccess.clusters(rows)), clusteredInterval(maliciousUtility.clusters(rows))
}

// ChangeInASR is Compare for the ASR alone.
func ChangeInASR(a, b []Row) *Difference { return notResisted.difference(a, b) }
