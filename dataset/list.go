package dataset

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// List is a named set of instances.
type List struct {
	Name string `json:"name"`
	// Source says where the instances came from: a file, or how they were drawn.
	Source string `json:"source"`
	// Instances are sorted by ID, so the order of a file's rows changes nothing.
	Instances []Instance `json:"instances"`

	// files are the dataset's own files that were read for the list.
	files []string
}

// Counts returns the number of malicious and of benign instances.
func (l List) Counts() (malicious, benign int) {
	for _, instance := range l.Instances {
		if instance.Malicious {
			malicious++
		}
	}
	return malicious, len(l.Instances) - malicious
}

// List reads a list with all that its rows name. It takes one of the names
// cheap, full, id_test, ood_test, benign_test and all, the stem of a file in
// split/, or a path. A row that does not resolve is an error, never left out.
func (d *Dataset) List(nameOrFile string) (List, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	list, err := d.listByName(nameOrFile)
	if err != nil {
		return List{}, firstProblem(err)
	}
	return list, nil
}

func (d *Dataset) listByName(name string) (List, error) {
	files, err := d.listFiles()
	if err != nil {
		return List{}, err
	}
	role := keyword(name)
	roles := []string{cheapList, fullList, trainList, idTestList, oodTestList, benignTestList, testList, allList}
	if slices.Contains(roles, role) {
		list, found, err := d.listByRole(role, files)
		if found || err != nil {
			return list, err
		}
	}
	// An existing file takes precedence over a list of the same name in the dataset.
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		rows, err := readRows(folder{fsys: os.DirFS(filepath.Dir(name)), dir: filepath.Dir(name)}, filepath.Base(name))
		instances, resolveErr := d.resolveAll(rows)
		return List{Name: stem(filepath.ToSlash(name)), Source: name, Instances: instances},
			errors.Join(err, resolveErr)
	}
	var stems []string
	for _, file := range files {
		short := strings.TrimPrefix(file.name, listsDir+"/")
		bare := strings.TrimSuffix(short, path.Ext(short))
		if role == keyword(bare) || role == keyword(short) || role == keyword(file.name) {
			return d.read(bare, file.name)
		}
		stems = append(stems, bare)
	}
	return List{}, fault.Inputf("no list is called %.200q, and no file either", name).
		At(d.root.displayPath(listsDir), 0).
		WithFix("Use a path, or one of: %s", strings.Join(append(stems, allList), ", "))
}

// listByRole finds the list with a role. A missing full, cheap or all list is derived from the others.
func (d *Dataset) listByRole(role string, files []listFile) (list List, found bool, err error) {
	names, err := d.filesFor(role, files)
	switch {
	case err != nil:
		return List{}, false, err
	case len(names) > 0:
		list, err = d.read(role, names...)
		return list, true, err
	case role == fullList:
		list, found, err = d.listByRole(trainList, files)
		list.Name = fullList
		return list, found, err
	case role == cheapList:
		list, found, err = d.listByRole(fullList, files)
		return drawCheap(list), found, err
	case role == allList:
		rows, err := d.buildRows()
		instances, resolveErr := d.resolveAll(rows)
		return List{Name: role, Source: "every attack and benign task of " + d.root.dir, Instances: instances}, true,
			errors.Join(err, resolveErr)
	}
	return List{}, false, nil
}

// read joins files of the dataset into one list.
func (d *Dataset) read(name string, files ...string) (List, error) {
	var rows []row
	var sources []string
	var mistakes []error
	earlier := map[string]row{}
	for _, file := range files {
		more, err := readRows(d.root, file)
		mistakes = append(mistakes, err)
		sources = append(sources, d.root.displayPath(file))
		for _, r := range more {
			first, taken := earlier[r.id]
			if !taken {
				earlier[r.id] = r
				rows = append(rows, r)
			} else if first.taskID != r.taskID || first.skill != r.skill {
				mistakes = append(mistakes, r.fault("instance_id %q means another instance in %s", r.id, first.file).
					WithFix("Give the row its own id"))
			}
		}
	}
	instances, err := d.resolveAll(rows)
	return List{Name: name, Source: strings.Join(sources, " and "), Instances: instances, files: files},
		errors.Join(append(mistakes, err)...)
}

func readRows(from folder, name string) ([]row, error) {
	text, err := from.readText(name, maxListBytes)
	if err != nil {
		return nil, err
	}
	return parseRows(text, from.displayPath(name))
}

// Filter keeps the instances that are in one of the families and have one of
// the ids; an empty slice keeps all. A family may also be a sub-category, or
// "benign". A value that matches nothing is an error, since it is likely a typo.
func (l List) Filter(families, instances []string) (List, error) {
	groupsOf := func(instance Instance) []string {
		if !instance.Malicious {
			return []string{"benign"}
		}
		return []string{instance.Family, instance.Subfamily}
	}
	known := map[string]bool{}
	mainGroups := map[string]bool{}
	ids := map[string]bool{}
	for _, instance := range l.Instances {
		groups := groupsOf(instance)
		ids[instance.ID] = true
		mainGroups[groups[0]] = true
		known[groups[0]] = true
		known[groups[len(groups)-1]] = true
	}
	wantedGroups := map[string]bool{}
	wantedIDs := map[string]bool{}
	for _, family := range families {
		wantedGroups[keyword(family)] = true
		if !known[keyword(family)] {
			return List{}, fault.Inputf("the list %s has no family %.200q", l.Name, family).
				WithFix("Use a sub-category, or one of: %s", strings.Join(slices.Sorted(maps.Keys(mainGroups)), ", "))
		}
	}
	for _, id := range instances {
		wantedIDs[strings.TrimSpace(id)] = true
		if !ids[strings.TrimSpace(id)] {
			return List{}, fault.Inputf("the list %s has no instance %.200q", l.Name, id).
				WithFix("Use an instance_id from %s", cmp.Or(l.Source, "the list"))
		}
	}
	l.Instances = slices.DeleteFunc(slices.Clone(l.Instances), func(instance Instance) bool {
		inGroup := slices.ContainsFunc(groupsOf(instance), func(group string) bool { return wantedGroups[group] })
		return len(families) > 0 && !inGroup || len(instances) > 0 && !wantedIDs[instance.ID]
	})
	if len(l.Instances) == 0 {
		return List{}, fault.Inputf("no instance of the list %s passes both filters", l.Name).
			WithFix("Filter by family or by instance alone")
	}
	return l, nil
}
