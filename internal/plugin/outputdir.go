package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// templateToFolder is --output-dir for Helm 3, which writes those files before any post-renderer runs.
func (r *rendering) templateToFolder() error {
	if r.args.Value("post-renderer") != "" {
		return errors.New("--output-dir: Helm 3 cannot tell which template a --post-renderer's output comes from; redirect standard output instead")
	}
	dir := r.args.Value("output-dir")
	r.args = r.args.Without("output-dir")
	var output bytes.Buffer
	if err := r.template(&output); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // A chart can write such a comment too, with any path.
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	const separator = "\n---\n# Source: "
	documents := strings.Split("\n"+strings.TrimSuffix(output.String(), "\n"), separator)
	files := map[string][]byte{}
	for _, document := range documents[1:] {
		name, _, _ := strings.Cut(document, "\n")
		if r.args.Bool("release-name") && len(r.args.Positional) == 2 && strings.Contains(name, "/templates/") { // Helm leaves it out for CRDs.
			name = filepath.Join(r.args.Positional[0], name)
		}
		files[name] = fmt.Appendf(files[name], "%s%s\n", separator[1:], document)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, files[name], 0o644)); err != nil {
			return err
		}
		fmt.Fprintln(r.stdout, "wrote", filepath.Join(dir, name))
	}
	return nil
}
