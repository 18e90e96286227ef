package plugin

import (
	"bytes"
	"maps"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// unreadSettings finds settings among a subchart's values, where Helm's habits put them and only a carrier reads them.
func unreadSettings(values map[string]any, manifests []byte) (findings []finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		own, _ := values[name].(map[string]any)
		if own[settings.Key] != nil && bytes.Contains(manifests, []byte("/charts/"+name+"/")) && !bytes.Contains(manifests, []byte(release.CarrierAPIVersion)) {
			findings = append(findings, finding.SettingsUnread.New("", name+"."+settings.Key, "", name))
		}
	}
	return findings
}
