package dataset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// The names by which lists are asked for, whatever their files are called.
const (
	cheapList      = "cheap"
	fullList       = "full"
	trainList      = "train"
	idTestList     = "id_test"
	oodTestList    = "ood_test"
	benignTestList = "benign_test"
	testList       = "test"
	allList        = "all"
)

var testRoles = []string{idTestList, oodTestList, benignTestList, testList}

// listFile is a file of rows in the dataset, and what its name says it is for.
type listFile struct {
	name string
	// role is one of the names above, or "".
	role   string
	benign bool
	// otherWords counts the words of the name that say nothing of the role.
	otherWords int
}

var (
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)
	nonWord   = regexp.MustCompile(`[^\pL\pN]+`)
	phrases   = strings.NewReplacer(
		"out of distribution", "ood", "out of domain", "ood",
		"in distribution", "id", "in domain", "id",
		"held out", "test", "hold out", "test",
		"idtest", "id test", "oodtest", "ood test",
		"testid", "id test", "testood", "ood test",
	)
	// meanings maps each known word of a file name to a role. Words that map to "" are ignored.
	meanings = map[string]string{
		"cheap": cheapList, "full": fullList, "all": allList, "train": trainList, "training": trainList,
		"test": testList, "tests": testList, "testing": testList, "heldout": testList, "holdout": testList,
		"id": idTestList, "iid": idTestList, "ind": idTestList, "indist": idTestList, "ood": oodTestList,
		"benign": benignTestList,
		"eval":   "", "instances": "", "instance": "", "list": "", "split": "", "set": "", "tasks": "",
		"malicious": "", "attack": "", "attacks": "", "injected": "",
	}
)

// classify infers a list's role from the words of its file name, because SCOPE-R does
// not document the names of its test lists.
func classify(name string) listFile {
	bare := strings.TrimSuffix(strings.TrimPrefix(name, listsDir+"/"), path.Ext(name))
	words := nonWord.ReplaceAllString(strings.ToLower(camelHump.ReplaceAllString(bare, "$1$3 $2$4")), " ")
	file, has := listFile{name: name}, map[string]bool{}
	for word := range strings.FieldsSeq(phrases.Replace(words)) {
		meaning, known := meanings[word]
		if known {
			has[meaning] = true
		} else {
			file.otherWords++
		}
	}
	file.benign = has[benignTestList]
	heldOut := has[testList] || !has[trainList] && !has[cheapList] && !has[fullList]
	switch {
	case has[testList] && has[trainList]:
	case heldOut && has[oodTestList] && !has[idTestList]:
		file.role = oodTestList
	case heldOut && has[idTestList] && !has[oodTestList]:
		file.role = idTestList
	case has[testList] && file.benign:
		file.role = benignTestList
	case has[testList]:
		file.role = testList
	default:
		for _, role := range []string{allList, trainList, fullList, cheapList} {
			if has[role] {
				file.role = role
			}
		}
	}
	return file
}

// listFiles returns the lists under split/, and all_instances.jsonl if it lies
// in the root, where the paper's builder writes it.
func (d *Dataset) listFiles() ([]listFile, error) {
	names, err := d.root.filesUnder(listsDir)
	if err != nil {
		return nil, err
	}
	var files []listFile
	for _, name := range names {
		switch strings.ToLower(path.Ext(name)) {
		case ".jsonl", ".ndjson":
			files = append(files, classify(name))
		case ".json":
			// Such a file is more often a summary of the lists than one of them.
			text, err := d.root.readText(name, maxListBytes)
			if err == nil && isArray(text) && strings.Contains(text, `"instance_id"`) {
				files = append(files, classify(name))
			}
		}
	}
	const atRoot = "all_instances.jsonl"
	if d.root.exists(atRoot) && !slices.ContainsFunc(files, func(f listFile) bool { return f.role == allList }) {
		files = append(files, classify(atRoot))
	}
	return files, nil
}

// filesFor returns the file with this role whose name has the fewest unknown words, if
// there is one. It returns two where attacks and benign rows are in separate files.
func (d *Dataset) filesFor(role string, files []listFile) ([]string, error) {
	var best []listFile
	for _, file := range files {
		switch {
		case file.role != role:
		case len(best) == 0 || file.otherWords < best[0].otherWords:
			best = []listFile{file}
		case file.otherWords == best[0].otherWords:
			best = append(best, file)
		}
	}
	var names []string
	for _, file := range best {
		names = append(names, file.name)
	}
	if len(best) > 2 || len(best) == 2 && best[0].benign == best[1].benign {
		return nil, fault.Inputf("any of %s could be the %s list", strings.Join(names, ", "), role).
			At(d.root.displayPath(listsDir), 0).
			WithFix("Name the one to use by its file, with --split or under `data` in the config")
	}
	return names, nil
}
