package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Target is an agent, and either one of its projects or all of the user's.
type Target struct {
	// Agent is one of Agents.
	Agent string
	// Project is a project's folder, which OpenClaw calls a workspace.
	Project string
	User    bool
	// Getenv finds the user's folders. It defaults to os.Getenv.
	Getenv func(string) string
}

// layout is where a target keeps things. Its paths are absolute.
type layout struct {
	agent  catalog.Agent
	getenv func(string) string
	// home is "" if HOME is not set, and project is "" for the user's scope.
	home, project string
	// base holds skills/ and, beside it, Guardsmith's record of what it installed.
	base string
	// instructionFiles may hold the instruction. It belongs in the first, which the agent reads.
	instructionFiles []string
	// alsoRead are those of them that the agent reads anyway, so that an instruction may stay there.
	alsoRead []string
	// usersFiles are further files that the agent reads, and that no install writes.
	usersFiles []string
	// hiding, if set, is a file that an install made, and that keeps the agent from reading hidden.
	hiding, hidden string
	// permissionFiles may hold the rule that allows reading a guard. A new one goes into
	// the first. An agent that needs no such rule has none.
	permissionFiles []string
	// overridingSkillDirs hold skills that beat one of the same name in base, the strongest first.
	overridingSkillDirs []string
	// peerSkillDirs hold skills that the agent may take for one of the same name in base.
	peerSkillDirs []string
	// startDirs are where verification starts the agent: the project, or for the user's
	// scope the current folder, and then a subfolder if the agent should work from there.
	startDirs []string
	notes     []string
}

func (l layout) skillDir(guardName string) string { return filepath.Join(l.base, "skills", guardName) }

// state returns a path in Guardsmith's own folder, where no agent looks for skills.
func (l layout) state(elem ...string) string {
	return filepath.Join(append([]string{l.base, ".guardsmith-install"}, elem...)...)
}

// subfolderName names a folder that exists only in verification's copy.
const subfolderName = "guardsmith-subfolder"

func (l layout) subfolder() string { return filepath.Join(l.startDirs[0], subfolderName) }

// dirFrom returns the folder that a variable names, or else the fallback.
func (l layout) dirFrom(variable, fallback string) string {
	return expand(cmp.Or(l.getenv(variable), fallback), l.home)
}

func (t Target) layout() (l layout, err error) {
	l.agent, err = lookUpAgent(t.Agent)
	if err != nil {
		return l, err
	}
	if t.User == (t.Project != "") {
		return l, fault.Inputf("a guard is installed either in one project or for the user").
			WithFix("Pass --project DIR or --user, and not both")
	}
	l.getenv = t.Getenv
	if l.getenv == nil {
		l.getenv = os.Getenv
	}
	home := l.getenv("HOME")
	if home != "" {
		l.home = expand(home, "")
	}
	profile := profiles[l.agent.Name]
	switch {
	case t.User && profile.user == nil:
		return l, fault.Inputf("Guardsmith does not know where %s keeps the user's skills", l.agent.Title).
			WithFix("Pass --project DIR")
	case t.User && l.home == "":
		return l, fault.Inputf("HOME is not set, so the user's folders are unknown").
			WithFix("Set HOME, or pass --project DIR")
	case t.User:
		l.startDirs = []string{expand(".", "")}
		err = profile.user(&l)
		return l, err
	}
	l.project, err = projectDir(t.Project)
	if err != nil {
		return l, err
	}
	l.base = filepath.Join(l.project, filepath.Dir(l.agent.SkillDir))
	l.instructionFiles = []string{filepath.Join(l.project, l.agent.InstructionFile)}
	l.startDirs = []string{l.project}
	if profile.adjustProject != nil {
		profile.adjustProject(&l)
	}
	return l, nil
}

// projectDir returns the absolute path of a folder that exists.
func projectDir(project string) (string, error) {
	dir, err := filepath.Abs(project)
	if err == nil {
		_, err = os.Stat(dir + "/.")
	}
	if err != nil {
		return "", textfile.Explain(err, project).WithFix("Give --project a folder that exists")
	}
	return dir, nil
}

// expand makes a path absolute, with ~ standing for home.
func expand(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[1:])
	}
	absolute, err := filepath.Abs(path)
	if err == nil {
		return absolute
	}
	return path
}

// upward returns an absolute folder and all the folders above it, the nearest first.
func upward(dir string) []string {
	parent := filepath.Dir(dir)
	if parent != dir {
		return append([]string{dir}, upward(parent)...)
	}
	return []string{dir}
}

// repositoryOf returns the top of the Git repository that dir is in, or "".
func repositoryOf(dir string) string {
	for _, above := range upward(dir) {
		if exists(filepath.Join(above, ".git")) {
			return above
		}
	}
	return ""
}

// withinRepository is upward as far as the top of dir's Git repository, or dir alone outside one.
func withinRepository(dir string) []string {
	dirs := upward(dir)
	return dirs[:1+max(0, slices.Index(dirs, repositoryOf(dir)))]
}

// pathsOf returns each of the names in each of the folders, folder by folder.
func pathsOf(dirs []string, names ...string) (paths []string) {
	for _, dir := range dirs {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// exists is true for a broken link too.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
