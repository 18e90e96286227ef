package main

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Until largeHeap is live, the process may take smallMemory. From then on, its heap grows by a tenth between collections.
const largeHeap, smallMemory = 36 << 20, 60 << 20

// paceGC keeps a large heap from doubling, as Go's default lets it.
// It acts after a collection, so a run that needs none does not pay for it.
func paceGC() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		if metrics.Read(live); live[0].Value.Uint64() < largeHeap {
			debug.SetMemoryLimit(smallMemory)
			paceGC()
		} else {
			debug.SetGCPercent(10)
			debug.SetMemoryLimit(math.MaxInt64) // Near a limit, Go would collect without pause.
		}
	}, struct{}{})
}
