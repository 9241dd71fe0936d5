package results

import "guardsmith/internal/fault"

// CheckNames checks what names a file or a folder when the run's results are written out.
func (r Run) CheckNames() error {
	for _, node := range r.Nodes {
		if err := CheckName("id of a node", node.ID); err != nil {
			return err
		}
	}
	for _, attack := range r.Attacks {
		if err := CheckName("name of a stage", attack.Stage); err != nil {
			return err
		}
	}
	return CheckName("id of a run", r.ID)
}

// notOurs refuses an object whose names would lead a write out of the run's folder. A workspace
// can come with a download, so its store is checked as an archive is.
func notOurs(key string, cause error) error {
	return fault.Inputf("%s in the store was not written by Guardsmith: %w", key, cause).
		WithFix("delete it, or name another --workspace or --store")
}
