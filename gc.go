package main

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Until largeHeap is live, time matters more than memory, of which the process may take smallMemory.
const largeHeap, smallMemory = 36 << 20, 60 << 20

// paceGC replaces Go's default, which collects a small heap too often, and lets a large one double.
// It acts after a collection, so a run that needs none does not pay for it.
func paceGC() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		if metrics.Read(live); live[0].Value.Uint64() < largeHeap {
			debug.SetGCPercent(400)
			debug.SetMemoryLimit(smallMemory)
			paceGC()
		} else {
			debug.SetGCPercent(10)
			debug.SetMemoryLimit(math.MaxInt64) // Near a limit, Go would collect without pause.
		}
	}, struct{}{})
}
