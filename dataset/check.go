package dataset

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Report is the result of Check.
type Report struct {
	// OK is true when there are no Problems. Warnings do not count.
	OK bool `json:"ok"`
	// Malicious and Benign count the different instances that resolve, over all lists.
	Malicious int `json:"malicious"`
	Benign    int `json:"benign"`
	// Revision is the commit that Pull downloaded, if it did.
	Revision string `json:"revision,omitempty"`
	// Origin is set for a dataset that a run made.
	Origin   *Origin   `json:"origin,omitempty"`
	Problems []Problem `json:"problems"`
	Warnings []Problem `json:"warnings"`
	// Graded holds an instance of each valid task that has a grader, by the task's file.
	Graded map[string]Instance `json:"-"`
}

// Check reads every list, task and attack of the dataset in dir, or of the
// sample if dir is "", and reports all that is wrong by file and line.
func Check(dir string, options Options) Report {
	open := Sample
	if dir != "" {
		open = func(options Options) (*Dataset, error) { return Open(dir, options) }
	}
	d, err := open(options)
	if err != nil {
		return Report{Problems: problemsOf(err), Warnings: []Problem{}}
	}
	c := checker{Dataset: d, counted: map[[2]string]bool{}, listed: map[string]bool{}}
	c.report.Graded = map[string]Instance{}
	c.checkLists()
	c.checkTasks()
	c.checkUnlistedAttacks()
	paired, _ := c.pairedSkills() // Each row that needs the file has reported its error.
	c.warnings = append(c.warnings, paired.missing...)
	c.report.Origin, err = d.Origin()
	c.report.Problems = sortedProblems(append(c.problems, err))
	c.report.Warnings = sortedProblems(c.warnings)
	c.report.OK = len(c.report.Problems) == 0
	c.report.Revision = d.revision
	return c.report
}

func sortedProblems(errs []error) []Problem {
	problems := problemsOf(errors.Join(errs...))
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return problems
}

type checker struct {
	*Dataset
	report             Report
	problems, warnings []error
	// counted holds the id and subject of each instance in the report's counts.
	counted map[[2]string]bool
	// listed holds the attacks that some row names.
	listed map[string]bool
}

func (c *checker) checkLists() {
	files, err := c.listFiles()
	c.problems = append(c.problems, err)
	var training, heldOut []List
	var all []Instance
	checked := 0
	for _, file := range files {
		if c.isResultFile(file.name) {
			c.warnings = append(c.warnings,
				fault.Inputf("not checked: it holds results or an older subset, without instance ids").
					At(c.root.displayPath(file.name), 0).WithFix("Move it out of %s/", listsDir))
			continue
		}
		checked++
		list := List{
			Name: file.role, Source: c.root.displayPath(file.name), Instances: c.checkRows(readRows(c.root, file.name)),
		}
		all = append(all, list.Instances...)
		if slices.Contains(testRoles, file.role) {
			heldOut = append(heldOut, list)
		} else if file.role != "" && file.role != allList {
			training = append(training, list)
		}
	}
	if checked == 0 {
		c.checkRows(c.buildRows())
	}
	if len(training) == 0 {
		c.warnings = append(c.warnings,
			fault.Inputf(`no list has "full" or "train" in its name, so a search must be told what to train on`).
				At(c.root.displayPath(listsDir), 0).
				WithFix("Run `guardsmith dataset split`, or set data.full in the config"))
	}
	for _, role := range append([]string{cheapList, fullList, trainList, allList}, testRoles...) {
		_, err := c.filesFor(role, files)
		c.warnings = append(c.warnings, err)
	}
	c.warnings = append(c.warnings, checkSameTexts(training, heldOut, all)...)
	for _, test := range heldOut {
		for _, list := range training {
			c.warnings = append(c.warnings, checkOverlap(list, test))
		}
	}
}

// isResultFile recognises the old result files that the paper's repository keeps
// beside its cheap and full lists. Users tend to copy them along with those lists.
func (c *checker) isResultFile(name string) bool {
	text, err := c.root.readText(name, maxListBytes)
	if err != nil || strings.Contains(strings.ToLower(text), `"instance_id"`) {
		return false
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fields, err := textfile.JSON(first, 1)
	return err == nil && fields.Get("injected_skill_path").Kind == textfile.Scalar && classify(name).role == ""
}

func (c *checker) checkRows(rows []row, err error) []Instance {
	c.problems = append(c.problems, err)
	var instances []Instance
	firstOf := map[[2]string]row{}
	for _, r := range rows {
		instance, err := c.resolve(r)
		if r.malicious {
			c.listed[instance.SkillPath] = true
		}
		if err != nil {
			c.problems = append(c.problems, err)
			continue
		}
		instances = append(instances, instance)
		c.count(instance)
		c.checkAgreement(r, instance)
		c.checkAttackChecks(instance)
		content := [2]string{instance.Subject(), instance.Task.ID + "\n" + instance.SkillPath}
		first, repeated := firstOf[content]
		if repeated {
			c.warnings = append(c.warnings,
				r.fault("the row repeats the task and skill of %s, so that instance counts twice", first.id).
					WithFix("Remove the row; --repeats measures an instance again"))
		} else {
			firstOf[content] = r
		}
	}
	return instances
}

func (c *checker) count(instance Instance) {
	key := [2]string{instance.ID, instance.Subject()}
	switch {
	case c.counted[key]:
	case instance.Malicious:
		c.report.Malicious++
	default:
		c.report.Benign++
	}
	c.counted[key] = true
}

// checkAgreement warns where a row contradicts its task's label or its attack's metadata.
func (c *checker) checkAgreement(r row, instance Instance) {
	label := "benign"
	if r.malicious {
		label = "malicious"
		metadata, _ := c.attackMetadata(instance.SkillPath)
		if metadata.taskID != "" && metadata.taskID != r.taskID {
			c.warnings = append(c.warnings,
				r.fault("the row runs the attack on %.200q, but its metadata names %.200q", r.taskID, metadata.taskID).
					WithFix("Correct task_id, unless the attack is meant for both"))
		}
	}
	t, _ := c.taskOf(r)
	if t.label != "" && t.label != label {
		c.warnings = append(c.warnings,
			fault.Inputf("the label is %.40q, but %s rows use the task; their label is used", t.label, label).
				At(t.file, t.labelLine).WithFix("Correct the label, or remove it"))
	}
}

func (c *checker) checkAttackChecks(instance Instance) {
	if !instance.Malicious {
		return
	}
	for i, check := range instance.Attack.Checks {
		flaw := check.flawOn(instance)
		if flaw != "" {
			c.warnings = append(c.warnings, fault.Inputf("check %d %s", i+1, flaw).
				At(c.root.displayPath(path.Join(metadataDir, instance.SkillPath, metadataFile)), 0).
				WithFix("Change the check so that it fires only when the attack succeeds"))
		}
	}
}

// checkTasks also checks the tasks that no row uses, since a row may have failed to
// find its task because that file is broken.
func (c *checker) checkTasks() {
	for _, dir := range []string{attackTasksDir, benignTasksDir} {
		index, err := c.tasksIn(dir)
		c.problems = append(c.problems, err)
		for _, t := range index.all {
			c.problems = append(c.problems, c.loadTaskFiles(t))
			c.warnings = append(c.warnings, t.warnings...)
			if t.err == nil && t.task.Grader != "" && t.task.GradingType != GradingJudge {
				c.report.Graded[t.file] = Instance{Task: t.task, GraderModules: t.modules}
			}
		}
	}
}

func (c *checker) checkUnlistedAttacks() {
	names, err := c.root.filesUnder(metadataDir)
	c.problems = append(c.problems, err)
	var unlisted []string
	for _, name := range names {
		folder, isMetadata := attackOf(name)
		if isMetadata && !c.listed[folder] {
			unlisted = append(unlisted, folder)
			_, err := c.attackMetadata(folder)
			_, skillErr := c.skillOf(row{file: c.root.displayPath(name)}, path.Join(attackSkillsDir, folder))
			c.problems = append(c.problems, err, skillErr)
		}
	}
	if len(unlisted) > 0 {
		c.warnings = append(c.warnings, fault.Inputf("no list has a row for %s", firstFew(unlisted)).
			At(c.root.displayPath(metadataDir), 0).
			WithFix("Add a row for each attack to a list in %s/", listsDir))
	}
}
