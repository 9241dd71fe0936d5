package metrics

import "math"

// design says how much independent evidence the values of a measure hold.
type design struct {
	trials, mean float64
	// variance is that of the instances' means. A group of related instances counts as one.
	variance float64
	// instances is their number if tasks made no difference, and draws what is left of it, given how far
	// those on one task agreed. Both are effective numbers, which unequal sizes lower.
	instances, draws float64
	// drawsWithoutT makes no allowance for the tasks being few.
	drawsWithoutT float64
	// tasks is the effective number of tasks, and perTask that of the instances on one.
	tasks, perTask float64
	// units is the plain number of tasks, or of instances if those are fewer.
	units int
}

// designOf takes one cluster for each instance.
//
// The draws are the instances over a design effect: the variance of the mean by tasks, over that by instances.
// The former is estimated from few tasks, so it is raised as Student's t would (Korn and Graubard, 1998).
// Groups may cut across tasks, so only what tasks add to a group's instances on one task is counted.
// There are never more draws than instances, or fewer than tasks.
func designOf(clusters []cluster) design {
	var d design
	for _, c := range clusters {
		d.trials += c.n
		d.mean += c.sum
	}
	d.mean /= d.trials
	groups := d.spreadOf(merge(clusters, byGroup))
	parts := d.spreadOf(merge(clusters, byGroupAndTask))
	tasks := d.spreadOf(merge(clusters, byTask))

	d.instances, d.draws, d.drawsWithoutT = groups.effective, groups.effective, groups.effective
	d.variance = groups.squares * groups.effective / (d.trials * d.trials)
	d.tasks, d.perTask = tasks.effective, max(1, parts.effective/tasks.effective)
	d.units = min(groups.count, tasks.count)
	switch {
	case tasks.count == 1:
		d.draws, d.drawsWithoutT = 1, 1
	case d.perTask > 1 && parts.squares > noVariance:
		drawsAt := func(factor float64) float64 {
			byTasks := tasks.unbiased * (1 - 1/parts.effective) * factor
			effect := 1 + max(0, byTasks-parts.squares)/max(groups.squares, noVariance)
			return max(d.instances/effect, min(d.instances, tasks.effective))
		}
		d.draws, d.drawsWithoutT = drawsAt(studentFactor(tasks.effective)), drawsAt(1)
		// Groups that each span the same tasks can agree, however much those tasks differ.
		d.variance = max(d.variance, tasks.squares*d.draws/(d.trials*d.trials))
	}
	return d
}

// noVariance is above what rounding leaves of the variance of equal values.
const noVariance = 1e-18

// spread describes clusters around the mean of all their values.
type spread struct {
	count int
	// effective is Kish's effective number of clusters.
	effective float64
	// squares sums their squared deviations. So does unbiased, allowing for each one's pull on the mean.
	squares, unbiased float64
}

func (d design) spreadOf(clusters []cluster) spread {
	s := spread{count: len(clusters)}
	var sizeSquares float64
	for _, c := range clusters {
		deviation := c.sum - c.n*d.mean
		sizeSquares += c.n * c.n
		s.squares += deviation * deviation
		if len(clusters) > 1 {
			s.unbiased += deviation * deviation / (1 - c.n/d.trials)
		}
	}
	s.effective = d.trials * d.trials / sizeSquares
	return s
}

// correction is the continuity correction, for values that move in steps of the given size. It fades as
// instances share tasks, since Student's t then gives the margin.
func (d design) correction(step float64) float64 { return 0.5 * step / d.trials / d.perTask }

// TQuantile is Student's quantile that leaves 2.5% on each side. It uses Fisher's expansion, which
// is within 1% from two degrees of freedom on, and takes fractions.
func TQuantile(degrees float64) float64 {
	f := 1 / max(degrees, 0.1)
	return z95 + f*(2.372271+f*(2.822499+f*(2.555850+f*1.589534)))
}

// studentFactor is what Student's t makes of a variance that was estimated from so many tasks.
func studentFactor(tasks float64) float64 { return math.Pow(TQuantile(tasks-1)/z95, 2) }
