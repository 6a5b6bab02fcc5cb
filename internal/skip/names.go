package skip

import (
	"path"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

var (
	lockFiles = []string{
		".terraform.lock.hcl", "Cargo.lock", "Gemfile.lock", "Gopkg.lock", "MODULE.bazel.lock", "Package.resolved",
		"Pipfile.lock", "Podfile.lock", "bun.lock", "bun.lockb", "composer.lock", "conan.lock", "deno.lock",
		"flake.lock", "go.sum", "go.work.sum", "gradle.lockfile", "mix.lock", "npm-shrinkwrap.json",
		"package-lock.json", "packages.lock.json", "pdm.lock", "pixi.lock", "pnpm-lock.yaml", "poetry.lock",
		"pubspec.lock", "uv.lock", "yarn.lock",
	}
	vendorDirectories = []string{"Pods", "bower_components", "node_modules", "third_party", "vendor"}
	generatedSuffixes = []string{
		".css.map", ".Designer.cs", ".freezed.dart", ".g.dart", ".js.map", ".min.css", ".min.js",
		".pb.cc", ".pb.go", ".pb.gw.go", ".pb.h", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py",
	}
)

// byName applies the rules that need only a path. Attributes outrank them.
func byName(name string, attrs attributes) reviewkit.SkipReason {
	dir, base := path.Split(name)
	vendored := slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool { return slices.Contains(vendorDirectories, part) })
	generated := slices.ContainsFunc(generatedSuffixes, func(suffix string) bool { return strings.HasSuffix(base, suffix) })
	switch {
	case attrs.vendored.or(vendored):
		return reviewkit.SkipVendored
	case slices.Contains(lockFiles, base) && attrs.generated.or(true):
		return reviewkit.SkipLockFile
	case attrs.generated.or(generated):
		return reviewkit.SkipGenerated
	case !attrs.diff.or(true):
		return reviewkit.SkipBinary
	}
	return ""
}
