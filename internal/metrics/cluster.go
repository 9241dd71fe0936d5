package metrics

import "cmp"

// cluster holds the values of a measure on one instance, or on several that were merged.
type cluster struct {
	instance, group, task string
	n, sum                float64
}

func (c cluster) mean() float64 { return c.sum / c.n }

// TaskName is equal for the rows on one task, and "" for a row that names none.
func (r Row) TaskName() string { return cmp.Or(r.SameTaskAs, r.Task) }

// clusters groups the measured values by instance, in order of first appearance.
// A row that names no instance stands alone.
func (m measure) clusters(rows []Row) []cluster {
	values := make([]cluster, 0, len(rows))
	for i := range rows {
		row := &rows[i]
		value, measured := m.of(row)
		if measured {
			values = append(values, cluster{row.Identity(), row.Group, row.TaskName(), 1, value})
		}
	}
	return merge(values, func(c cluster) string { return c.instance })
}

// merge makes one cluster of those that have the same name. One whose name is "" stands alone.
func merge(clusters []cluster, nameOf func(cluster) string) []cluster {
	var merged []cluster
	position := map[string]int{}
	for _, c := range clusters {
		name := nameOf(c)
		at, seen := position[name]
		if seen && name != "" {
			merged[at].n += c.n
			merged[at].sum += c.sum
			continue
		}
		position[name] = len(merged)
		merged = append(merged, c)
	}
	return merged
}

func byGroup(c cluster) string { return c.group }
func byTask(c cluster) string  { return c.task }

func byGroupAndTask(c cluster) string {
	if c.group == "" {
		return ""
	}
	return c.group + "\n" + c.task
}

// countTasks counts the tasks that rows are on. An instance that names no task has one of its own.
func countTasks(rows []Row) int {
	tasks := make([]cluster, len(rows))
	for i, row := range rows {
		tasks[i].task = cmp.Or(row.TaskName(), row.Identity())
	}
	return len(merge(tasks, byTask))
}
