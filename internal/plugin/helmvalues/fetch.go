package helmvalues

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// fetchFlags are the flags that say which chart to fetch, and how.
var fetchFlags = []string{
	"ca-file", "cert-file", "content-cache", "devel", "insecure-skip-tls-verify", "key-file", "keyring",
	"pass-credentials", "password", "plain-http", "repo", "username", "verify", "version",
}

// fetchChart downloads a chart once, so that the chart which is read here is the one
// that Helm installs, even if a version is published in between.
func (r *Request) fetchChart(ctx context.Context, reference string) (string, error) {
	dir, err := r.scratchDir("chart")
	if err != nil {
		return "", err
	}
	args := r.Args.Only(fetchFlags...)
	args.Command, args.Positional = "show chart", []string{reference}
	// With --repo, `helm pull` sends the password to whatever host the index names.
	// `helm show` downloads by the same code as an install, but only into a cache.
	switch {
	case args.Value("repo") == "" || args.Value("username")+args.Value("password") == "":
		args = args.With("destination", dir)
		args.Command = "pull"
	case r.helm.Major == 4:
		args = args.With("content-cache", dir)
	default:
		args, err = args.With("repository-cache", dir), copyIndexes(helmcli.RepositoryCache(), dir)
	}
	if err == nil {
		err = r.helm.Run(ctx, helmcli.Call{Args: args, Stderr: r.stderr})
	}
	if err != nil {
		return "", err
	}
	// --generate-name takes the release's name from the file's.
	name, _, _ := strings.Cut(path.Base(reference), ":")
	archive := filepath.Join(dir, strings.TrimSuffix(name, ".tgz")+".tgz")
	err = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(file, ".prov") || strings.HasSuffix(file, indexSuffix) {
			return err
		}
		return os.Rename(file, archive)
	})
	if err != nil {
		return "", fmt.Errorf("fetching %s: %w", reference, err)
	}
	return archive, nil
}

const indexSuffix = "-index.yaml"

// copyIndexes gives a new repository cache the indexes in which Helm looks up an archive's URL.
func copyIndexes(from, to string) error {
	names, _ := fs.Glob(os.DirFS(from), "*"+indexSuffix) // The pattern is well formed.
	for _, name := range names {
		index, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(to, name), index, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
