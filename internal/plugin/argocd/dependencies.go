package argocd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// repositoryFile is Helm's repositories.yaml. An entry keeps whatever credentials it has.
type repositoryFile struct {
	Repositories []map[string]any `json:"repositories"`
}

// FetchDependencies builds the chart's dependencies if one is missing. Applications are rendered at
// the same time, so each has a list of repositories and a cache of its own.
func (a *Application) FetchDependencies(ctx context.Context, helm helmcli.Helm, stderr io.Writer) error {
	loaded, err := loader.LoadDir(a.checkout.chart)
	if err != nil {
		return fmt.Errorf("the Application's path holds no chart that Helm can load: %w", err)
	}
	wanted := loaded.Metadata.Dependencies
	if !slices.ContainsFunc(wanted, func(d *chart.Dependency) bool {
		return !slices.ContainsFunc(loaded.Dependencies(), func(present *chart.Chart) bool { return present.Name() == d.Name })
	}) {
		return nil
	}
	if loaded.Lock != nil { // Helm fetches from the lock's repositories, which need not be the same.
		wanted = slices.Concat(wanted, loaded.Lock.Dependencies)
	}
	if slices.Contains(wanted, nil) {
		return errors.New("the chart's lock file has an empty dependency; run `helm dependency update`")
	}
	repositories, err := a.repositoriesOf(wanted)
	if err != nil {
		return err
	}
	home, err := helmcli.NewTempDir()
	if err != nil {
		return err
	}
	defer home.Remove() //nolint:errcheck // The chart is complete either way.
	config := filepath.Join(home.Path, "repositories.yaml")
	if err := os.WriteFile(config, repositories, 0o600); err != nil {
		return err
	}
	args := helmcli.Args{Command: "dependency build", Positional: []string{a.checkout.chart}}.
		With("repository-config", config).With("repository-cache", home.Path)
	if helm.Major == 4 {
		args = args.With("content-cache", home.Path)
	}
	// Helm says on its standard output why a repository did not answer.
	return helm.Run(ctx, helmcli.Call{Args: args, Stdout: stderr, Stderr: stderr})
}

// repositoriesOf returns a repositories.yaml for the dependencies. It takes the sidecar's own entry where there is one.
func (a *Application) repositoriesOf(dependencies []*chart.Dependency) ([]byte, error) {
	var known, needed repositoryFile
	data, err := os.ReadFile(os.Getenv("HELM_REPOSITORY_CONFIG"))
	if err == nil {
		err = yaml.Unmarshal(data, &known)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the sidecar's repositories.yaml: %w", err)
	}
	for i, d := range dependencies {
		if path, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal {
			if !filepath.IsAbs(path) {
				path = filepath.Join(a.checkout.chart, path)
			}
			if _, err := a.checkout.confine(path); err != nil {
				return nil, fmt.Errorf("the dependency %s: %w", d.Name, err)
			}
			continue
		}
		serves := func(entry map[string]any) bool {
			name, url := fmt.Sprint(entry["name"]), fmt.Sprint(entry["url"])
			return d.Repository == "@"+name || d.Repository == "alias:"+name || strings.TrimSuffix(d.Repository, "/") == strings.TrimSuffix(url, "/")
		}
		switch at := slices.IndexFunc(known.Repositories, serves); {
		case slices.ContainsFunc(needed.Repositories, serves):
		case at >= 0:
			needed.Repositories = append(needed.Repositories, known.Repositories[at])
		case strings.Contains(d.Repository, "://") && !strings.HasPrefix(d.Repository, "oci://"):
			needed.Repositories = append(needed.Repositories, map[string]any{"name": fmt.Sprint("dependency-", i), "url": d.Repository})
		}
	}
	return yaml.Marshal(needed)
}
