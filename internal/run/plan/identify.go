package plan

import (
	"slices"

	"guardsmith/internal/metrics"
)

// Identify sets the Content and Group of rows that were measured on the named list, or with ""
// on a search's training lists. Stored rows hold only an id, which is unique within
// a list but may mean another instance in the next.
func (p Plan) Identify(rows []metrics.Row, list string) {
	indexes := slices.Concat(p.Cheap.Instances, p.Full.Instances)
	if i := slices.IndexFunc(p.Lists, func(l List) bool { return l.Name == list }); i >= 0 {
		indexes = p.Lists[i].Instances
	} else if list != "" {
		return
	}
	entries := map[string]Entry{}
	for _, index := range indexes {
		entries[p.Instances[index].ID] = p.Instances[index]
	}
	for i := range rows {
		entry := entries[rows[i].Instance]
		rows[i].Content, rows[i].Group = entry.TrialHash, entry.Group
	}
}
