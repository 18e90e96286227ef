package storage

import (
	"encoding/json"
	"errors"
	"slices"
)

// CopyContent gives the record another revision's chart, values, manifest and
// hooks, which are all that a rollback to it restores. Store.Update writes them.
func (r *Record) CopyContent(from *Record) error {
	var own, other map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(r.document, &own), json.Unmarshal(from.document, &other)); err != nil {
		return err
	}
	for _, field := range []string{"chart", "config", "hooks"} {
		own[field] = other[field]
	}
	document, err := json.Marshal(own)
	if err != nil {
		return err
	}
	r.document, r.Manifest, r.Hooks = document, from.Manifest, slices.Clone(from.Hooks)
	r.Config, r.ChartValues = from.Config, from.ChartValues
	return nil
}
