package metrics

import "math"

// What a power calculation must assume before any trial has run.
const (
	// AssumedASR is the first guard's ASR. A rate of a half is the noisiest.
	AssumedASR = 0.5
	// AssumedUtility is the first guard's benign utility. Tasks are taken to pass or fail, which is the noisiest.
	AssumedUtility = 0.8
	// The correlations between two trials of one instance, under one guard and under two.
	repeatCorrelation, guardCorrelation = 0.7, 0.5
	// z80 is the normal quantile for a power of 80%.
	z80 = 0.8416212335729143
	// ChangeOfInterest is the fall for which Power says what it would take.
	ChangeOfInterest = 0.1
	// mostUsefulRepeats is where more repeats of the same instances stop helping.
	mostUsefulRepeats = 30
)

// Power says what falls in ASR and in benign utility Compare detects with a probability of 80%.
type Power struct {
	Attacks int `json:"attacks"`
	// Tasks counts the tasks that the attacks are on.
	Tasks   int `json:"tasks"`
	Repeats int `json:"repeats"`
	// Detectable is the smallest such fall from AssumedASR. It is nil if not even a fall to 0 is detected.
	Detectable *float64 `json:"detectable_asr_change"`
	// AttacksNeeded, on TasksNeeded tasks, detect ChangeOfInterest at the same repeats and attacks to a task.
	AttacksNeeded int `json:"attacks_for_10_points"`
	TasksNeeded   int `json:"tasks_for_10_points"`
	// RepeatsNeeded is how many repeats of the same attacks do, or nil if none would.
	RepeatsNeeded *int `json:"repeats_for_10_points"`

	// These say the same of the benign instances, for a fall from AssumedUtility.
	Benign            int      `json:"benign"`
	BenignTasks       int      `json:"benign_tasks"`
	DetectableUtility *float64 `json:"detectable_utility_change"`
	BenignNeeded      int      `json:"benign_for_10_points"`
	BenignTasksNeeded int      `json:"benign_tasks_for_10_points"`
}

// PowerOf returns the power of comparing two guards. Of the rows, it reads only which instances they name.
func PowerOf(rows []Row, repeats int) Power {
	attacks := plannedComparison{from: AssumedASR, taskCorrelation: 0.25, repeats: repeats}.on(rows, true)
	benign := plannedComparison{from: AssumedUtility, taskCorrelation: 0.4, repeats: repeats}.on(rows, false)
	p := Power{
		Attacks: attacks.instances, Tasks: attacks.tasks, Repeats: repeats, Detectable: attacks.smallestFall(),
		Benign: benign.instances, BenignTasks: benign.tasks, DetectableUtility: benign.smallestFall(),
	}
	p.AttacksNeeded, p.TasksNeeded = attacks.needed()
	p.BenignNeeded, p.BenignTasksNeeded = benign.needed()
	for attacks.repeats = mostUsefulRepeats; attacks.repeats > 0 && attacks.detects(ChangeOfInterest); attacks.repeats-- {
		p.RepeatsNeeded = new(attacks.repeats)
	}
	return p
}

// plannedComparison is a comparison of two rates that has yet to be run.
type plannedComparison struct {
	// from is the first guard's rate. The changes of two instances on one task have at least taskCorrelation.
	from, taskCorrelation     float64
	instances, tasks, repeats int
	// perTask is the effective number of instances on a task.
	perTask float64
}

func (c plannedComparison) on(rows []Row, malicious bool) plannedComparison {
	var instances []cluster
	seen := map[string]bool{}
	for _, row := range rows {
		name := row.Identity()
		if row.Malicious == malicious && (name == "" || !seen[name]) {
			seen[name] = true
			instances = append(instances, cluster{group: row.Group, task: row.TaskName(), n: 1})
		}
	}
	c.instances, c.tasks, c.perTask = len(merge(instances, byGroup)), len(merge(instances, byTask)), 1
	if c.instances > 0 {
		c.perTask = max(1, float64(c.instances)/designOf(weighGroupsAlike(instances)).tasks)
	}
	return c
}

func (c plannedComparison) smallestFall() (fall *float64) {
	for points := 100 * c.from; points > 0 && c.detects(points/100); points-- {
		fall = new(points / 100)
	}
	return fall
}

// needed returns the size at which a list like this one detects ChangeOfInterest.
func (c plannedComparison) needed() (instances, tasks int) {
	perTask := max(1, float64(c.instances)/max(1, float64(c.tasks)))
	for c.tasks = FewestTasks; ; c.tasks++ {
		c.instances = int(math.Round(perTask * float64(c.tasks)))
		if c.detects(ChangeOfInterest) {
			return c.instances, c.tasks
		}
	}
}

// detects applies pairedInterval's test in its normal approximation.
func (c plannedComparison) detects(fall float64) bool {
	if min(c.instances, c.tasks) < FewestTasks {
		return false
	}
	n, to := float64(c.instances), max(0, c.from-fall)
	before, after := c.from*(1-c.from), to*(1-to)
	// These are the variances of an instance's change, over one trial of each guard and over all its repeats.
	single := before + after - 2*guardCorrelation*math.Sqrt(before*after)
	variance := single - (before+after)*(1-repeatCorrelation)*(1-1/float64(c.repeats))
	// A large fall takes whole tasks with it. The factor is fitted to recorded defences.
	effect := 1 + (c.perTask-1)*min(1, max(c.taskCorrelation, 1.3*fall)*single/variance)
	stated := min(c.perTask, effect*studentFactor(n/c.perTask))
	square := variance + fall*fall
	threshold := z95*math.Sqrt(max(square*effect, variance*stated)/n) + 0.5*min(1, 1.25*math.Sqrt(square))/n/c.perTask
	// The threshold is itself estimated, from the spread of few tasks.
	noise := variance * effect / n
	if c.perTask > 1 {
		noise += (1 - stated/c.perTask) * threshold * threshold / (2 * max(1, n/c.perTask-1))
	}
	return fall-threshold >= z80*math.Sqrt(noise)
}
