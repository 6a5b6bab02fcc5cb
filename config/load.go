package config

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"reflect"

	"github.com/tailscale/hujson"

	"github.com/reviewkit/reviewkit"
)

// Reader reads files at a revision. A [reviewkit.Workspace] is one.
type Reader interface {
	Read(ctx context.Context, req reviewkit.ReadRequest) ([]reviewkit.File, error)
}

// Load reads [Path] at a revision, and its prompt files at the same one. With
// no such file it returns [Default]. The reader's own errors pass through.
func Load(ctx context.Context, files Reader, revision string) (Config, error) {
	return Operator{}.Load(ctx, files, revision)
}

// LoadDir is [Load] for the working tree at root. It reads nothing outside
// root, nothing in .git and nothing through a symbolic link.
func LoadDir(root string) (Config, error) { return Operator{}.LoadDir(root) }

// LoadFile reads the settings at path, which must exist, for the working tree
// at root. Prompt files are looked for under root and beside the file. A file
// outside root looks beside itself first, so that the tree under review cannot
// replace its prompts. An empty root means that there is no working tree.
func LoadFile(path, root string) (Config, error) { return Operator{}.LoadFile(path, root) }

// Load is the package's [Load] under this operator: the repository's keys override
// the defaults, and the result is then limited as by [Operator.Apply].
func (o Operator) Load(ctx context.Context, files Reader, revision string) (Config, error) {
	return o.loadRepository(revisionTree(ctx, files, revision), "", revision, true)
}

// LoadSettings is [Operator.Load] with exactly one Read. It leaves prompt files
// unread, so its result serves to decide on a job, and not to run one.
func (o Operator) LoadSettings(ctx context.Context, files Reader, revision string) (Config, error) {
	return o.loadRepository(revisionTree(ctx, files, revision), "", revision, false)
}

// LoadDir is the package's [LoadDir] under this operator.
func (o Operator) LoadDir(root string) (Config, error) {
	root = filepath.Clean(root)
	return o.loadRepository(dirTree(root), root, "", true)
}

// LoadFile is the package's [LoadFile] under this operator.
func (o Operator) LoadFile(path, root string) (Config, error) {
	return o.load(newDocument(path, ""), readBounded(os.Open, path), promptLocations(filepath.Dir(path), root))
}

func promptLocations(configDir, root string) []promptLocation {
	beside := promptLocation{dirTree(configDir), []string{"."}, false}
	if root == "" {
		return []promptLocation{beside}
	}
	if folder, err := filepath.Rel(realPath(root), realPath(configDir)); err == nil && filepath.IsLocal(folder) {
		return []promptLocation{{dirTree(root), []string{".", filepath.ToSlash(folder)}, true}}
	}
	return []promptLocation{beside, {dirTree(root), []string{"."}, true}}
}

// realPath resolves what it can. A bad directory is reported later, when it is opened.
func realPath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return dir
}

// loadRepository reads the first settings file that exists. The tree is the folder
// root, or else a revision.
func (o Operator) loadRepository(repository tree, root, revision string, withPrompts bool) (Config, error) {
	names := o.ConfigPaths
	if len(names) == 0 {
		names = []string{Path}
	}
	files, err := repository(names)
	if err != nil {
		return Config{}, err
	}
	for _, name := range names {
		found, ok := files[name]
		if !ok {
			continue
		}
		var locations []promptLocation
		if withPrompts {
			locations = []promptLocation{{repository, []string{".", path.Dir(name)}, true}}
		}
		if root != "" {
			name = filepath.Join(root, name)
		}
		return o.load(newDocument(name, revision), found, locations)
	}
	return o.Apply(o.defaults())
}

func (o Operator) load(d *document, found file, locations []promptLocation) (Config, error) {
	if found.err != nil {
		return Config{}, d.unreadable(found.err)
	}
	object := d.parse(found.data)
	if object == nil {
		return Config{}, d.err()
	}
	cfg, err := o.decode(d, object, locations)
	if err = cmp.Or(err, d.err()); err != nil {
		return Config{}, err
	}
	return o.Ceilings.clamp(cfg), nil
}

// decode lays an object over the defaults, and leaves its problems in d. With
// no places, it reads no prompt file.
func (o Operator) decode(d *document, object *hujson.Object, locations []promptLocation) (Config, error) {
	if d.refuseNewerVersion(object) {
		return Config{}, nil
	}
	cfg := o.defaults()
	cfg.Source = d.source()
	target, reviewers := reflect.ValueOf(&cfg).Elem(), cfg.Reviewers
	d.decodeObject("", object, target)
	if d.has("context") && !d.has("context.enabled") {
		cfg.Context.Enabled = true
	}
	if err := d.validate(target); err != nil {
		return Config{}, err
	}
	if d.has("limits.maxCost") && cfg.Limits.MaxCost == 0 {
		d.refuse("limits.maxCost", errZeroLimit)
	}
	cfg.Reviewers = d.effectiveReviewers(cfg.Reviewers, reviewers)
	d.refuseEmptyRules(cfg.Rules)
	o.refuseModels(d, cfg)
	if len(locations) == 0 {
		return cfg, nil
	}
	err := cmp.Or(d.readPrompts(&cfg, locations), d.refuseMissingRuleFiles(cfg.Rules, locations))
	return cfg, err
}

// refuseNewerVersion comes first, since a newer format's keys are not mistakes.
func (d *document) refuseNewerVersion(object *hujson.Object) bool {
	for _, member := range object.Members {
		version, ok := member.Value.Value.(hujson.Literal)
		if ok && memberName(member) == "version" && version.Kind() == '0' && version.Float() > formatVersion {
			d.report(d.lineAt(member.Name.StartOffset),
				"version %s is newer than this program reads: upgrade it, or write version %d", describe(version), formatVersion)
			return true
		}
	}
	return false
}
