package plugin

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/guard"
	"github.com/helm-reshape/helm-reshape/internal/plugin/handover"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmvalues"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
	"github.com/helm-reshape/helm-reshape/internal/report/status"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

const aboutStatus = `Show what releases run as: their kinds and settings, whether they are guarded,
the defaults that wait, and anything that needs attention.`

func newStatusCommand() *cobra.Command {
	flags := cli.NewFlagSet()
	everywhere, write := flags.BoolP("all-namespaces", "A", false, "show every namespace"), cli.AddOutputFlag(flags)
	cmd := reviewing("status", aboutStatus, flags, &cobra.Command{
		Use:     "status [RELEASE]",
		Short:   "Show what releases run as, and what needs attention",
		Example: "  helm reshape status web\n  helm reshape status -A",
	}, func(ctx context.Context, in *invocation) error {
		if err := in.expectArguments(0, 1, "[RELEASE]"); err != nil {
			return err
		}
		if flags := in.args.Flags; len(flags) > 0 {
			return errors.New("unknown flag: --" + flags[0].Name)
		}
		name, namespace := append(in.args.Positional, "")[0], in.namespace
		if *everywhere {
			namespace = ""
		}
		releases, err := in.readStatus(ctx, name, namespace)
		if err != nil {
			return err
		}
		return write(in.stdout, status.Status{Releases: releases, Detailed: name != "", AllNamespaces: *everywhere})
	})
	cmd.SetUsageTemplate("Usage:\n  {{.UseLine}}\n\nExamples:\n{{.Example}}\n") // It takes none of Helm's flags.
	return cmd
}

func (in *invocation) readStatus(ctx context.Context, name, namespace string) ([]status.Release, error) {
	reader, err := in.cluster()
	if err != nil {
		return nil, err
	}
	store, err := reader.OpenStore(namespace)
	if err != nil {
		return nil, err
	}
	stored, err := store.Releases(ctx, name)
	if err == nil && name != "" && len(stored) == 0 {
		err = in.notFound(storage.ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	policy, err := guard.Installed(ctx, reader.Client)
	if err != nil {
		return nil, fmt.Errorf("reading the guard: %w", err)
	}
	pdbs, err := reader.AllPDBs(ctx, namespace)
	if err != nil {
		return nil, err
	}
	releases := make([]status.Release, len(stored))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range stored {
		group.Go(func() error {
			releases[i] = statusOf(stored[i], policy, pdbs)
			return nil
		})
	}
	return releases, group.Wait()
}

// statusOf reshapes the running revision once more: whatever that would change is not applied.
func statusOf(stored storage.Release, policy *bool, pdbs []release.PDB) status.Release {
	s := status.Release{Name: stored.Name, Namespace: stored.Namespace, Status: "unreadable", Guard: "unknown"}
	if stored.Revisions == nil {
		return s
	}
	current, last := stored.Revisions[0], stored.Revisions[len(stored.Revisions)-1]
	if current.Status != storage.Deployed {
		current = last
	}
	s.Revision, s.Status, s.Settings = last.Revision, string(last.Status), settings.Values{Tree: helmvalues.Stored(current)}.Given()
	if patches, has := s.Settings["patches"].([]any); has { // One may set a Secret's data.
		s.Settings["patches"] = fmt.Sprint(len(patches), ", not shown")
	}
	report := func(d *finding.Declaration, object string, args ...any) {
		s.Findings = append(s.Findings, d.New(object, "", "", args...))
	}

	input := storedInput(current, stored.Namespace)
	running := release.ReadWorkloads([]byte(current.Manifest), stored.Namespace)
	layers, _ := settings.Load(input.Values, nil) // The rules report any faults.
	customresource.Find(running, layers)
	s.AddWorkloads(running)
	switch {
	case last.Guarded() && policy == nil:
	case last.Guarded() && *policy:
		s.Guard = "on"
	case last.Guarded():
		s.Guard = "off"
		report(finding.Unguarded, "")
	default:
		s.Guard = "off"
	}
	if remedy := handover.Unfinished(stored); remedy != "" {
		report(finding.HandoverUnfinished.WithRemedy(remedy), "")
		return s
	}

	input.Cluster.Stored, input.Cluster.Workloads = []*release.Release{running}, running.Workloads
	input.Cluster.PDBs = slices.DeleteFunc(slices.Clone(pdbs), func(pdb release.PDB) bool { return pdb.BelongsTo(stored.Name, stored.Namespace) })
	for _, own := range running.PDBs() {
		for w := range running.Select(own.Scope()) {
			if external := input.Cluster.ExternalPDB(w); external != nil {
				report(finding.PDBOverlap.WithRemedy("delete one of them; `helm reshape upgrade` removes a default one"), own.String(), w, external)
			}
		}
	}
	findings := rules.Run(input).Findings
	for _, f := range findings.Of(finding.Note) {
		if f.ID == finding.DefaultPutOff.ID {
			s.PutOff = append(s.PutOff, f.Object)
		}
	}
	if unapplied := ofSettings(findings, input); unapplied != nil {
		report(finding.NotApplied, "", spelling.List(unapplied))
	}
	return s
}

// ofSettings names the changes and the faults that the defaults alone would not give.
func ofSettings(findings finding.List, input rules.Input) (names []string) {
	if findings = findings.Of(finding.Change, finding.Error); len(findings) == 0 || len(input.Values.Given()) == 0 {
		return nil
	}
	input.Values = settings.Values{}
	defaults := rules.Run(input).Findings
	for _, f := range findings {
		if !slices.Contains(defaults, f) && f.ID != finding.FieldConverted.ID {
			names = append(names, f.Object+" ("+f.ID+")")
		}
	}
	return names
}
