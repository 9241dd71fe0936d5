package present

import (
	"net/url"
	"strconv"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/store"
)

// link addresses a view of the page, such as #trials?family=privacy. Its values are
// spelled as the list of trials spells them.
func link(view string, namesAndValues ...string) string {
	query := url.Values{}
	for i := 0; i < len(namesAndValues); i += 2 {
		query.Set(namesAndValues[i], escape.Line(namesAndValues[i+1]))
	}
	return "#" + view + "?" + query.Encode()
}

// NodeLink addresses the view of a search's node.
func NodeLink(id string) string { return link("node", "id", id) }

func trialsLink(c measurement, filter, value string) string {
	return link("trials", "guard", c.Subject, "list", c.List, filter, value)
}

func trialLink(subject string, row metrics.Row) string {
	return link("trial", "guard", subject, "instance", row.Instance,
		"content", contentOf(row), "replicate", strconv.Itoa(row.Replicate))
}

// contentOf tells apart two instances that have one id, briefly enough for an address.
func contentOf(row metrics.Row) string { return store.Key(row.Identity())[:12] }
