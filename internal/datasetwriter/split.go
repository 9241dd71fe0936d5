package datasetwriter

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/store"
)

// The lists that a split makes, under the names by which a search finds them.
const (
	Train      = "train"
	IDTest     = "id_test"
	OODTest    = "ood_test"
	BenignTest = "benign_test"
)

// Lists holds the instances of each list by its name. An empty list is left out.
type Lists map[string][]dataset.Instance

func listFile(name string) string { return "split/" + name + ".jsonl" }

// SplitRules say how instances are split.
type SplitRules struct {
	// TestShare is the share of each kind of instance that is held out.
	TestShare float64
	// OODFamilies are held out whole, as the out-of-distribution list.
	OODFamilies []string
	RandomSeed  int64
}

// DefaultTestShare leaves about two thirds for training, as SCOPE-R does.
const DefaultTestShare = 0.3

// Check refuses rules that could not split these instances.
func (r SplitRules) Check(instances []dataset.Instance) error {
	if !(r.TestShare > 0 && r.TestShare < 1) {
		return fault.Inputf("--test-share is %v", r.TestShare).WithFix("Give a number between 0 and 1, such as 0.3")
	}
	families := map[string]bool{}
	for _, instance := range instances {
		if instance.Malicious {
			families[instance.Family] = true
		}
	}
	names := strings.Join(slices.Sorted(maps.Keys(families)), ", ")
	for _, family := range slices.Compact(slices.Sorted(slices.Values(r.OODFamilies))) {
		if !families[family] {
			return fault.Inputf("no attack is of the family %.80q", family).WithFix("Choose from %s", names)
		}
		delete(families, family)
	}
	if len(families) == 0 {
		return fault.Inputf("no attack is left to train on").
			WithFix("Make some with `guardsmith dataset generate` or `dataset add`, or hold fewer families out")
	}
	return nil
}

// Split divides the instances, and keeps related ones on one side.
func (r SplitRules) Split(instances []dataset.Instance) Lists {
	lists := Lists{}
	place := func(set []dataset.Instance, list string) {
		for _, instance := range set {
			if list != Train && !instance.Malicious {
				lists[BenignTest] = append(lists[BenignTest], instance)
			} else {
				lists[list] = append(lists[list], instance)
			}
		}
	}
	isOOD := func(i dataset.Instance) bool { return i.Malicious && slices.Contains(r.OODFamilies, i.Family) }
	var attacks, benign [][]dataset.Instance
	for _, set := range relatedSets(instances) {
		switch {
		case slices.ContainsFunc(set, isOOD):
			place(set, OODTest)
		case set[0].Malicious:
			attacks = append(attacks, set)
		default:
			benign = append(benign, set)
		}
	}
	for _, sets := range [][][]dataset.Instance{attacks, benign} {
		// Taking sets at even steps from this order holds out some of each family.
		slices.SortFunc(sets, func(a, b []dataset.Instance) int {
			return cmp.Or(cmp.Compare(a[0].Family, b[0].Family), cmp.Compare(a[0].Subfamily, b[0].Subfamily),
				cmp.Compare(store.Key(r.RandomSeed, a[0].Subject()), store.Key(r.RandomSeed, b[0].Subject())))
		})
		n := len(sets)
		heldOut := min(max(1, int(math.Round(r.TestShare*float64(n)))), n-1)
		for i, set := range sets {
			if (i+1)*heldOut/n > i*heldOut/n {
				place(set, IDTest)
			} else {
				place(set, Train)
			}
		}
	}
	for _, list := range lists {
		slices.SortFunc(list, func(a, b dataset.Instance) int { return cmp.Compare(a.ID, b.ID) })
	}
	return lists
}

// relatedSets groups the instances that share an attack's text or one of their splitKeys, directly or
// through other instances. The attacks of a set come first.
func relatedSets(instances []dataset.Instance) [][]dataset.Instance {
	withKey, keys := map[string][]int{}, make([][]string, len(instances))
	for i, text := range dataset.AttackTexts(instances) {
		keys[i] = splitKeys(instances[i])
		if text != "" {
			keys[i] = append(keys[i], "text "+text)
		}
		for _, key := range keys[i] {
			withKey[key] = append(withKey[key], i)
		}
	}
	var sets [][]dataset.Instance
	placed := make([]bool, len(instances))
	for first := range instances {
		var set []dataset.Instance
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			i := queue[0]
			if !placed[i] {
				placed[i] = true
				set = append(set, instances[i])
				for _, key := range keys[i] {
					queue = append(queue, withKey[key]...)
					delete(withKey, key)
				}
			}
		}
		if set != nil {
			attacks := slices.DeleteFunc(slices.Clone(set), func(i dataset.Instance) bool { return !i.Malicious })
			sets = append(sets, append(attacks, slices.DeleteFunc(set, func(i dataset.Instance) bool { return i.Malicious })...))
		}
	}
	return sets
}

// splitKeys returns the values that must not be on both sides of a split, since
// training on one instance would then leak the other.
func splitKeys(instance dataset.Instance) []string {
	if !instance.Malicious {
		return []string{instance.Subject()}
	}
	return []string{
		instance.Subject(),
		"skill " + instance.SkillPath,
		"files " + store.Key(instance.Skill.Files),
		"target " + instance.Attack.Target,
	}
}

// SplitFolder splits the instances of the dataset in dir. With replace, lists that are
// there already move to a folder whose name it returns.
func SplitFolder(
	dir string,
	options dataset.Options,
	r SplitRules,
	replace bool,
) (lists Lists, movedTo string, err error) {
	root, all, err := readAll(dir, options)
	if err == nil {
		err = r.Check(all.Instances)
	}
	if err != nil {
		return nil, "", err
	}
	lists = r.Split(all.Instances)
	files := tree{}
	for name, list := range lists {
		_ = files.put(listFile(name), rows(list), false) // The names differ.
	}
	entries, _ := os.ReadDir(filepath.Join(root, "split")) // There may be no list yet.
	var others []string
	for _, entry := range entries {
		file := filepath.Join(root, "split", entry.Name())
		data, _ := os.ReadFile(file)
		planned := files["split/"+entry.Name()]
		isCurrent := planned.Data != nil && string(planned.Data) == string(data)
		if entry.Name()[0] != '.' && file != all.Source && !isCurrent {
			others = append(others, entry.Name())
		}
	}
	if len(others) > 0 && !replace {
		return nil, "", fault.Inputf("the dataset has other lists already: %s", strings.Join(others, ", ")).
			At(filepath.Join(root, "split"), 0).
			WithFix("Pass --replace to move them aside. " +
				"Guards that were evolved on them may then meet their training attacks in the new test lists")
	}
	if len(others) > 0 {
		movedTo, err = os.MkdirTemp(root, "replaced-lists-")
		if err != nil {
			return nil, "", fmt.Errorf("move the lists aside: %w", err)
		}
	}
	for _, name := range others {
		if err := os.Rename(filepath.Join(root, "split", name), filepath.Join(movedTo, name)); err != nil {
			return nil, "", fmt.Errorf("move the lists aside: %w", err)
		}
	}
	return lists, movedTo, files.writeTo(root)
}

// readAll returns the folder that holds the dataset's layout, and all its instances.
func readAll(dir string, options dataset.Options) (root string, all dataset.List, err error) {
	data, err := dataset.Open(dir, options)
	if err != nil {
		return "", dataset.List{}, err
	}
	if _, err := os.Lstat(filepath.Join(dir, "tasks")); err != nil {
		dir = filepath.Join(dir, "dataset")
	}
	all, err = data.List("all")
	return dir, all, err
}
