package release

// Snapshot copies a release that has only been read, to compare with once it is edited.
func (r *Release) Snapshot() *Release {
	snapshot := &Release{}
	for _, stream := range r.streams {
		twin := stream.Snapshot()
		snapshot.streams = append(snapshot.streams, twin)
		snapshot.registerAll(twin.Documents)
	}
	return snapshot
}
