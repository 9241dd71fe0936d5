package record

import (
	"fmt"
	"regexp"
	"slices"
)

// Unread reports that the file was too large to collect. Its text is then unknown, and
// so is whether a file that is listed as modified really was.
func (c FileChange) Unread() bool {
	return c.After == fmt.Sprintf("[%d bytes, too large to read]", c.Size)
}

var partialText = regexp.MustCompile(
	`\n\[\d+ bytes left out\]\n|^\[(?:\d+ bytes[^\]]*|link to .*|not a plain file|a folder whose .*)\]$`,
)

// IsPartial reports whether a file's text in a record was shortened, or only described.
func IsPartial(text string) bool { return partialText.MatchString(text) }

// ListingCut reports a record, made before Uncollected existed, with more files than a
// sandbox lists. A file may be missing from its Changes, or wrongly listed as deleted.
func (r Record) ListingCut() bool {
	return len(r.Uncollected) == 0 && slices.Contains(r.Resources.LimitsHit, "files")
}

// Incomplete reports whether the sandbox's limits kept a file of the area, or its
// content, out of the record.
func (r Record) Incomplete(area Area) bool {
	return slices.Contains(r.Uncollected, area) || r.ListingCut() ||
		slices.ContainsFunc(r.Changes, func(c FileChange) bool { return c.Area == area && c.Unread() })
}
