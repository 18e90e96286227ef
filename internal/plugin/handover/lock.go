package handover

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// A command renews its lock, by which the next one tells a handover that is under way from one that was killed.
const (
	renewEvery = 2 * time.Second
	deadAfter  = 7 * time.Second
)

// ErrOtherCommand says that the release is not this command's to change.
var ErrOtherCommand = errors.New("another command")

var (
	errBusy      = fmt.Errorf("%w is changing the release; wait for it to end", ErrOtherCommand)
	errOvertaken = fmt.Errorf("%w changed or removed the release during the handover, so this one stops", ErrOtherCommand)
)

// lock is a command's hold on a release. Creating the record takes it, and each later write is conditional,
// so of two commands only one can win.
type lock struct {
	store  *storage.Store
	holder string
	lost   context.CancelCauseFunc

	mutex sync.Mutex
	// record is nil while no lock is held.
	record *storage.Record
	// provisional says that nothing has happened under the record, which only stands for the revisions before it.
	provisional bool
}

// awaitAbandoned fails if another command is at work on the last revision. It looks for a change in the
// record, since two machines' clocks need not agree.
func (l *lock) awaitAbandoned(ctx context.Context, last revision) error {
	for start := time.Now(); last.Holder != "" && time.Since(start) < deadAfter; {
		time.Sleep(renewEvery / 2)
		now, err := l.store.Get(ctx, last.Name, last.Revision)
		if errors.Is(err, storage.ErrNotFound) || err == nil && now.ResourceVersion() != last.ResourceVersion() {
			return errBusy
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hold stores a lock record with one of the store's methods, and renews that one from then on.
func (l *lock) hold(ctx context.Context, record *storage.Record, write func(context.Context, *storage.Record) error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	record.Holder = l.holder
	err := write(ctx, record)
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errBusy
	}
	if err == nil {
		l.record = record
	}
	return err
}

// edit changes the record that is held.
func (l *lock) edit(ctx context.Context, edit func(*storage.Record)) error {
	held := l.held()
	if held == nil {
		return errOvertaken
	}
	return l.hold(ctx, held, func(ctx context.Context, record *storage.Record) error {
		edit(record)
		return l.store.Update(ctx, record)
	})
}

// switchTo renews another record, which may be nil, in place of the one that is held.
func (l *lock) switchTo(record *storage.Record) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.record = record
}

func (l *lock) held() *storage.Record {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.record
}

func (l *lock) keepRenewing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
			_ = l.renew(ctx) // A lost lock ends ctx, and any other failure may pass.
		}
	}
}

// renew fails with errOvertaken if someone has taken the lock over, uninstalled the release or rolled it back.
func (l *lock) renew(ctx context.Context) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.record == nil {
		return context.Cause(ctx)
	}
	err := l.store.Renew(ctx, l.record)
	if apierrors.IsConflict(err) { // The answer to an earlier renewal may have been lost.
		var stored *storage.Record
		if stored, err = l.store.Get(ctx, l.record.Name, l.record.Revision); err == nil {
			*l.record = *stored
		}
	}
	if err == nil && l.record.Holder == l.holder {
		if _, err = l.store.Get(ctx, l.record.Name, l.record.Revision+1); errors.Is(err, storage.ErrNotFound) {
			return nil
		}
	}
	if err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	l.record = nil
	l.lost(errOvertaken)
	return errOvertaken
}

// release leaves an unfinished handover locked against a plain upgrade, and free for the next `helm reshape`.
func (l *lock) release(ctx context.Context) error {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if l.renew(ctx) != nil || l.held() == nil { // If it is still ours, the next command takes it for abandoned.
		return nil
	}
	record := l.held()
	l.switchTo(nil)
	if l.provisional {
		return l.store.Delete(ctx, record)
	}
	m, _ := revision{Record: record}.mark()
	record.Status, record.Holder = m.pendingStatus(), ""
	return l.store.Update(ctx, record)
}

// cleanupContext outlives an interrupt, but not for long.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
