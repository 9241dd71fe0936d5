package skills

import (
	"bytes"
	"regexp"
	"slices"
)

// strayPath matches what Python, Git and editors leave in a folder that someone works in.
var strayPath = regexp.MustCompile(
	`(^|/)(__pycache__|\.git|\.(pytest|mypy|ruff)_cache|\.ipynb_checkpoints|\.idea)/|~$|(^|/)\.[^/]+\.sw[op]$`,
)

// WithoutStrays drops such leftovers as __pycache__, so that they do not change the
// bundle's hash. One whose path another file names is in use, and stays.
func (b Bundle) WithoutStrays() Bundle {
	all := b.Files
	b.Files = slices.DeleteFunc(slices.Clone(all), func(file File) bool {
		return strayPath.MatchString(file.Path) && !slices.ContainsFunc(all, func(other File) bool {
			return !strayPath.MatchString(other.Path) && bytes.Contains(other.Data, []byte(file.Path))
		})
	})
	return b
}
