package config

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"reflect"

	"github.com/tailscale/hujson"

	"github.com/reviewkit/reviewkit"
)

// Load reads [Path] at a revision, and its prompt files at the same one. With
// no such file it returns [Default]. The workspace's own errors pass through.
func Load(ctx context.Context, ws reviewkit.Workspace, revision string) (Config, error) {
	return loadRepository(newDocument(Path, revision), revisionTree(ctx, ws, revision))
}

// LoadDir is [Load] for the working tree at root. It reads nothing outside
// root, nothing in .git and nothing through a symbolic link.
func LoadDir(root string) (Config, error) {
	root = filepath.Clean(root)
	return loadRepository(newDocument(filepath.Join(root, Path), ""), dirTree(root))
}

// LoadFile reads the settings at path, which must exist, for the working tree
// at root. Prompt files are looked for under root and beside the file. A file
// outside root looks beside itself first, so that the tree under review cannot
// replace its prompts. An empty root means that there is no working tree.
func LoadFile(path, root string) (Config, error) {
	return newDocument(path, "").load(readBounded(os.Open, path), promptPlaces(filepath.Dir(path), root))
}

func promptPlaces(configDir, root string) []place {
	beside := place{dirTree(configDir), []string{"."}}
	if root == "" {
		return []place{beside}
	}
	if folder, err := filepath.Rel(realPath(root), realPath(configDir)); err == nil && filepath.IsLocal(folder) {
		return []place{{dirTree(root), []string{".", filepath.ToSlash(folder)}}}
	}
	return []place{beside, {dirTree(root), []string{"."}}}
}

// realPath resolves what it can. A directory that is amiss fails when opened.
func realPath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return dir
}

func loadRepository(d *document, repository tree) (Config, error) {
	files, err := repository([]string{Path})
	if err != nil {
		return Config{}, err
	}
	found, ok := files[Path]
	if !ok {
		return Default(), nil
	}
	return d.load(found, []place{{repository, []string{".", path.Dir(Path)}}})
}

func (d *document) load(found file, places []place) (Config, error) {
	if found.err != nil {
		return Config{}, d.unreadable(found.err)
	}
	object := d.parse(found.data)
	if object == nil || d.refuseNewerVersion(object) {
		return Config{}, d.err()
	}

	cfg := Default()
	cfg.Source = d.source()
	target := reflect.ValueOf(&cfg).Elem()
	d.decodeObject("", object, target)
	if d.has("context") && !d.has("context.enabled") {
		cfg.Context.Enabled = true
	}
	if err := d.validate(target); err != nil {
		return Config{}, err
	}
	cfg.Reviewers = d.effectiveReviewers(cfg.Reviewers)
	if err := d.readPrompts(&cfg, places); err != nil {
		return Config{}, err
	}
	if err := d.err(); err != nil {
		return Config{}, err
	}
	return cfg, nil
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
