package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// checkout is the copy of the Application's repository that the plugin server has unpacked.
// Beside it lie those of other Applications, and the sidecar's own files.
type checkout struct{ root, chart string }

// unpackedFolder is where the plugin server puts one request's files. ARGOCD_APP_SOURCE_PATH does not
// lead there, since Argo CD may send only a part of the repository.
var unpackedFolder = regexp.MustCompile(`^.*?/_cmp_server/[^/]+`)

func findCheckout(dir string) (checkout, error) {
	chart, err := filepath.Abs(dir)
	if err == nil {
		chart, err = filepath.EvalSymlinks(chart)
	}
	return checkout{root: cmp.Or(unpackedFolder.FindString(chart), chart), chart: chart}, err
}

// locate returns the path that a parameter means. One that starts with a slash starts at the repository's top.
func (c checkout) locate(name string, env environment) (string, error) {
	expanded := env.expand(name)
	switch {
	case strings.HasPrefix(name, "$") && !strings.HasPrefix(strings.TrimLeft(name, "${"), "ARGOCD_APP_"):
		return "", fmt.Errorf("%s is in another source, which Argo CD shows to no plugin; move it to the chart's repository, or into values", name)
	case strings.Contains(expanded, "://"):
		return "", outsideError(name)
	}
	path := filepath.Join(c.chart, expanded)
	if filepath.IsAbs(expanded) {
		path = filepath.Join(c.root, expanded)
	}
	if !c.holds(path) {
		return "", outsideError(name)
	}
	return path, nil
}

// confine follows the links of a path, which must exist and stay in the repository.
func (c checkout) confine(path string) (string, error) {
	name, _ := filepath.Rel(c.chart, path) // Both are absolute.
	target, err := filepath.EvalSymlinks(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case err == nil && !c.holds(target):
		return "", outsideError(name)
	}
	return target, err
}

func (c checkout) holds(path string) bool {
	relative, err := filepath.Rel(c.root, path)
	return err == nil && filepath.IsLocal(relative)
}

func outsideError(name string) error {
	return fmt.Errorf("%s is outside the Application's repository", name)
}

// valueFiles resolves files and patterns. As in Argo CD, a file counts once, and where it is named rather than where a pattern finds it.
func (c checkout) valueFiles(names []string, env environment, ignoreMissing bool) (files []string, err error) {
	var paths []string
	report := func(fault error) {
		if fault != nil && (!ignoreMissing || !errors.Is(fault, fs.ErrNotExist)) {
			err = errors.Join(err, fmt.Errorf("valueFiles: %w", fault))
		}
	}
	for _, name := range names {
		path, fault := c.locate(name, env)
		if report(fault); fault == nil {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		matches := []string{path}
		if pattern := strings.TrimPrefix(path, c.root); strings.ContainsAny(pattern, "*?[") {
			found, fault := c.glob(pattern)
			report(fault)
			matches = slices.DeleteFunc(found, func(match string) bool { return slices.Contains(paths, match) })
		}
		for _, match := range matches {
			file, fault := c.confine(match)
			if report(fault); fault == nil && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, err
}

func (c checkout) glob(pattern string) ([]string, error) {
	if strings.Contains(pattern, "**") || strings.Contains(pattern, "{") {
		return nil, fmt.Errorf("%s: a pattern cannot have ** or braces; give one for each folder", pattern)
	}
	matches, err := filepath.Glob(c.root + pattern)
	if err == nil && len(matches) == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	return matches, nil
}
