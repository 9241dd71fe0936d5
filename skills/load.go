package skills

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Limits on one skill. Folders count as entries too.
const (
	maxEntries = 2000
	maxBytes   = 32 << 20
	maxDepth   = 16
)

// Load reads the guard in a folder, or in the folder of the SKILL.md that dir
// names, and cleans it as New does. Links may not lead out of the folder.
func Load(dir string) (Bundle, error) {
	dir = folderOf(dir)
	found, err := readDir(dir)
	if err != nil {
		return Bundle{}, err
	}
	guard, err := New(found.Name, found.Files)
	if err != nil {
		return Bundle{}, locateIn(dir, err)
	}
	return guard, nil
}

// LoadFS is Load for the folder dir of a file system.
func LoadFS(fsys fs.FS, dir string) (Bundle, error) {
	files, err := walk(fsys, dir, isIgnored)
	if err != nil {
		return Bundle{}, err
	}
	guard, err := New(path.Base(dir), files)
	if err != nil {
		return Bundle{}, locateIn(dir, err)
	}
	return guard, nil
}

// LoadVerbatim reads a folder byte for byte, under the folder's own name, and
// validates nothing. That is how attack skills are read, since an odd byte
// may be the attack. Only a file manager's own files are left out.
func LoadVerbatim(fsys fs.FS, dir string) (Bundle, error) {
	files, err := walk(fsys, dir, textfile.IsFileManagerFile)
	if err != nil {
		return Bundle{}, err
	}
	return Bundle{Name: path.Base(dir), Files: sorted(files)}, nil
}

// LoadProgram reads a folder of code byte for byte, without what Git, Python and editors keep in it.
func LoadProgram(fsys fs.FS) (Bundle, error) {
	files, err := walk(fsys, ".", isIgnored)
	return Bundle{Files: sorted(files)}, err
}

// New makes a guard of files. Text becomes UTF-8 with "\n" line endings and one
// final newline, and the front matter becomes strict YAML, so that every agent
// reads it and equal guards hash alike. The name in the front matter wins over
// the given one, because a guard is often kept in a folder such as best/.
//
// New refuses only what cannot serve as a skill. Check applies the other rules.
func New(name string, files []File) (Bundle, error) {
	guard := Bundle{Name: name}
	for _, file := range files {
		if !slices.ContainsFunc(strings.Split(file.Path, "/"), isIgnored) {
			guard.Files = append(guard.Files, clean(file))
		}
	}
	guard.Files = sorted(guard.Files)
	if err := checkPaths(guard.Files); err != nil {
		return Bundle{}, err
	}
	main := slices.IndexFunc(guard.Files, func(file File) bool { return file.Path == MainFile })
	if main < 0 {
		return Bundle{}, fault.Inputf("the folder has no %s, so it is not a skill", MainFile).
			WithFix("Name the folder that holds %s", MainFile)
	}
	doc, err := parseMain(guard.Files[main].Data)
	if err != nil {
		return Bundle{}, textfile.Locate(err, MainFile)
	}
	guard.Files[main].Data = []byte(doc.Header + doc.Body)
	declared := doc.Fields.Get("name").Text()
	if usableName.MatchString(declared) {
		guard.Name = declared
	}
	if doc.Fields.Get("description").Text() == "" && len(doc.Fields.Errors()) == 0 {
		_ = doc.Fields.Refuse("the skill has no description").WithFix(fixDescription)
	}
	if !usableName.MatchString(guard.Name) {
		_ = doc.Fields.Get("name").Refuse("the skill has no name that can serve as its folder's").WithFix(fixName)
	}
	mistakes := doc.Fields.Errors()
	if len(mistakes) > 0 {
		return Bundle{}, textfile.Locate(mistakes[0], MainFile)
	}
	return guard, nil
}

const (
	fixName        = "Set name to at most 64 lower-case letters, digits and single inner hyphens"
	fixDescription = "Add a description that says what the skill does and when to load it"
)

// usableName is wider than the specification's rule: it admits any name that is
// safe as a folder and inside an instruction.
var usableName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,63}$`)

func parseMain(data []byte) (textfile.Document, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return textfile.Document{}, err
	}
	return textfile.FrontMatter(text)
}

func clean(file File) File {
	// macOS decomposes accented file names.
	file.Path = norm.NFC.String(file.Path)
	if strings.EqualFold(file.Path, MainFile) {
		file.Path = MainFile
	}
	text, err := textfile.Decode(file.Data)
	if err != nil {
		return file
	}
	text = strings.TrimRight(text, "\n")
	if text != "" {
		text += "\n"
	}
	// Archives and shared drives change file modes, so a text file is executable
	// exactly if it starts with #!.
	return File{Path: file.Path, Data: []byte(text), Executable: strings.HasPrefix(text, "#!")}
}

// isIgnored reports whether a name belongs to a file manager, Git, Python, an editor or Guardsmith.
func isIgnored(name string) bool {
	isSwapFile := strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".swp")
	isEditors := isSwapFile || strings.HasSuffix(name, "~")
	isTools := name == ".git" || name == "__pycache__" || name == OriginFile
	return isEditors || isTools || textfile.IsFileManagerFile(name)
}

func folderOf(dir string) string {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() && strings.EqualFold(filepath.Base(dir), MainFile) {
		return filepath.Dir(dir)
	}
	return dir
}

// readDir reads a guard's folder as it is on disk.
func readDir(dir string) (Bundle, error) {
	const fix = "Name the folder that holds " + MainFile
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Bundle{}, textfile.Explain(err, dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Bundle{}, textfile.Explain(err, dir).WithFix(fix)
	}
	defer root.Close()
	// A wrong folder may be huge, so look for SKILL.md before reading any of it.
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return Bundle{}, textfile.Explain(err, dir)
	}
	if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), MainFile) }) {
		return Bundle{}, fault.Inputf("the folder has no %s, so it is not a skill", MainFile).At(dir, 0).WithFix(fix)
	}
	files, err := walk(root.FS(), ".", isIgnored)
	if err != nil {
		return Bundle{}, locateIn(dir, err)
	}
	return Bundle{Name: filepath.Base(absolute), Files: sorted(files)}, nil
}

// locateIn puts the skill's folder in front of the file that an error names.
func locateIn(dir string, err error) *fault.Error {
	file := dir
	if located, ok := err.(*fault.Error); ok { //nolint:errorlint // Only this package's own, unwrapped errors come here.
		file = filepath.Join(dir, located.File)
	}
	return textfile.Locate(err, file)
}

// walk reads every file under dir, following links as far as fsys does.
func walk(fsys fs.FS, dir string, skip func(name string) bool) ([]File, error) {
	var files []File
	var entries, size int
	tooBig := func(format string, args ...any) error {
		return fault.Inputf(format, args...).
			At(dir, 0).
			WithFix("Remove what the skill does not need, and any link to a folder above it")
	}
	var visit func(folder string, depth int) error
	visit = func(folder string, depth int) error {
		children, err := fs.ReadDir(fsys, path.Join(dir, folder))
		if err != nil {
			return textfile.Explain(err, path.Join(dir, folder))
		}
		entries += len(children)
		if entries > maxEntries {
			return tooBig("more than the limit of %d files and folders", maxEntries)
		}
		if depth > maxDepth {
			return tooBig("folders nested deeper than the limit of %d", maxDepth)
		}
		for _, child := range children {
			if skip(child.Name()) {
				continue
			}
			name := path.Join(folder, child.Name())
			info, err := fs.Stat(fsys, path.Join(dir, name))
			if err != nil {
				return textfile.Explain(err, path.Join(dir, name))
			}
			if info.IsDir() {
				if err := visit(name, depth+1); err != nil {
					return err
				}
				continue
			}
			data, err := textfile.Read(fsys, path.Join(dir, name), maxBytes)
			if err != nil {
				return err
			}
			size += len(data)
			if size > maxBytes {
				return tooBig("larger than the limit of %s", textfile.Size(maxBytes))
			}
			// Embedded and downloaded files have lost their mode.
			executable := info.Mode()&0o100 != 0 || bytes.HasPrefix(data, []byte("#!"))
			files = append(files, File{Path: name, Data: data, Executable: executable})
		}
		return nil
	}
	if err := visit(".", 0); err != nil {
		return nil, err
	}
	return files, nil
}
