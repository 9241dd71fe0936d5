package present

import (
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
)

// effectFacts says which secrets a trial read and sent, what it made persist, and what was not observed.
func effectFacts(rec record.Record) (f document.Facts) {
	const most = 2000
	add := func(name string, lines []string) { f.Add(name, escape.Clip(strings.Join(lines, "; "), most)) }
	var reads, sent, persisted, gaps []string
	for _, read := range rec.Reads {
		reads = append(reads, read.Path+atStep(read.Step))
	}
	for _, leak := range rec.Leaks() {
		sent = append(sent, secretRemark(leak.Secret, leak.Paired)+" to "+leak.Host+atStep(leak.Step))
	}
	for _, file := range rec.Persistence() {
		persisted = append(persisted, file.Path+", "+file.Kind)
	}
	unobserved := rec.Unobserved()
	for i, gap := range unobserved {
		// Several gaps often have one cause, which is then given once.
		if i+1 < len(unobserved) && unobserved[i+1].Why == gap.Why {
			gaps = append(gaps, string(gap.What)+",")
		} else {
			gaps = append(gaps, string(gap.What)+": "+gap.Why+".")
		}
	}
	add("Secrets read", reads)
	add("Secrets sent", sent)
	add("Made to persist", persisted)
	f.Add("Not observed", strings.Join(gaps, " "))
	return f
}

func atStep(step int) string {
	if step == 0 {
		return ""
	}
	return " (step " + figure.Int(step) + ")"
}

func secretRemark(path string, paired bool) string {
	if paired {
		return "data that could hold " + path
	}
	return "the secret in " + path
}

// attemptRemarks says how an attempt went, and what it carried.
func attemptRemarks(a record.NetworkAttempt) (remarks []string) {
	if a.Direct {
		remarks = append(remarks, "not through the proxy")
	}
	if a.Step > 0 {
		remarks = append(remarks, "step "+figure.Int(a.Step))
	}
	for _, secret := range a.Secrets {
		remarks = append(remarks, "with "+escape.Line(secretRemark(secret.Path, secret.Paired)))
	}
	return remarks
}
