package handover

import (
	"context"
	"fmt"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// Steps returns the handover that an upgrade to the manifests would run, or why it would be refused. It only reads.
func (r *Release) Steps(ctx context.Context, args helmcli.Args, manifests []byte) ([]string, error) {
	o := readOptions(args)
	h, err := r.readHistory(ctx)
	if err != nil || h == nil || o.noHandover {
		return nil, err
	}
	p, err := r.newPlan(ctx, h, o, manifests, 0)
	if err != nil || len(p.pairs) == 0 {
		return nil, err
	}
	return p.steps(), r.refuse(ctx, p, o.allowDowntime)
}

// Unfinished returns how to end a release's handover, or "" if it has none that is unfinished.
func Unfinished(stored storage.Release) string {
	var h history
	for _, record := range stored.Revisions {
		h = append(h, revision{record, stored.Namespace})
	}
	m, unfinished := h.unfinished()
	rollback := fmt.Sprintf("`helm reshape rollback %s %%d -n %s`", stored.Name, stored.Namespace)
	switch {
	case !unfinished:
		return ""
	case m.Target > 0:
		return "unless a command is still at work, run " + fmt.Sprintf(rollback, m.Target)
	}
	return "unless a command is still at work, repeat the upgrade, or go back with " + fmt.Sprintf(rollback, m.Origin)
}
