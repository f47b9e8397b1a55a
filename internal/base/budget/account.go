package budget

import "context"

// Account is what one scan has drawn on a budget. It is safe for concurrent use, and needs no Close once all
// that was taken has been released.
type Account struct {
	budget *Budget
	window int64
	sink   *Reservation // or nil

	used      int64
	suspended bool     // used is not counted in the budget
	tasks     int      // admitted, and not yet retired
	ahead     *request // read-ahead that waits. It is looked at again whenever the account releases something
}

// Open returns an account that reads ahead only while it holds at most window.
func (b *Budget) Open(window int64) *Account { return b.OpenFor(nil, window) }

// OpenFor is Open for a scan whose rows fill a reservation, which may be nil.
func (b *Budget) OpenFor(sink *Reservation, window int64) *Account {
	return &Account{budget: b, window: window, sink: sink}
}

// Admit waits until a task may start, and takes an amount for it. The activity is stopped during the wait, and
// running if the task is admitted. One goroutine at a time calls Admit, and each task must be retired.
func (a *Account) Admit(ctx context.Context, activity *Activity, amount int64) (overHardLimit bool, err error) {
	return a.request(ctx, activity, amount, true)
}

// Require is Admit for more memory, without which the scan's oldest task cannot go on.
func (a *Account) Require(ctx context.Context, activity *Activity, amount int64) (overHardLimit bool, err error) {
	return a.request(ctx, activity, amount, false)
}

func (a *Account) request(ctx context.Context, activity *Activity, amount int64, newTask bool) (overHardLimit bool, err error) {
	b := a.budget
	b.mu.Lock()
	readAhead := newTask && a.tasks > 0
	var atOnce bool
	if readAhead {
		atOnce = a.mayReadAhead(amount)
	} else {
		atOnce = b.firstRequired() == nil && b.used+a.cost(amount) <= b.limit && (!newTask || b.mayFill(a.sink, a.cost(amount)))
	}
	if atOnce {
		a.take(amount, newTask, activity)
		b.mu.Unlock()
		return false, nil
	}
	r := &request{account: a, amount: amount, newTask: newTask, activity: activity, admitted: make(chan struct{})}
	if readAhead {
		a.ahead = r
	} else {
		b.require(r)
	}
	b.setRunning(activity, false)
	b.dispatch()
	b.mu.Unlock()

	select {
	case <-r.admitted:
		return r.overHardLimit, nil
	case <-ctx.Done():
		a.withdraw(r)
		return false, ctx.Err()
	}
}

// withdraw undoes a request, wherever it has got to.
func (a *Account) withdraw(r *request) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-r.admitted:
		a.add(-r.amount)
		if r.newTask {
			a.tasks--
		}
		b.setRunning(r.activity, false)
	default:
		if a.ahead == r {
			a.ahead = nil
		}
		if a.sink != nil {
			a.sink.forget(r)
		}
		r.dequeue()
	}
	a.released()
}

func (a *Account) take(amount int64, newTask bool, activity *Activity) {
	a.budget.used += a.cost(amount)
	a.used += amount
	a.suspended = false
	if newTask {
		a.tasks++
	}
	a.budget.setRunning(activity, true)
}

func (a *Account) add(amount int64) {
	a.used += amount
	if !a.suspended {
		a.budget.used += amount
	}
}

// cost is what admitting a request for an amount adds to the budget.
func (a *Account) cost(amount int64) int64 {
	if a.suspended {
		return a.used + amount
	}
	return amount
}

// Suspend is for a scan that has dropped its pages by rule 4. All that the account holds leaves the budget, and is
// part of its next required request. Suspend does nothing, and is false, if the scan has more than one task.
func (a *Account) Suspend() bool {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.tasks > 1 {
		return false
	}
	if !a.suspended {
		a.suspended = true
		b.used -= a.used
		b.dispatch()
	}
	return true
}

// mustEvict applies rule 4. It spares a query that takes most of the budget by itself, as it would if it were
// alone, and one whose consumer is not going to leave before a reservation has been filled.
func (a *Account) mustEvict(amount int64) bool {
	b := a.budget
	others := b.used + a.cost(amount) - amount - a.used
	if a.sink != nil {
		others -= a.sink.charged
	}
	return b.overHardLimit(a.cost(amount)) && others > b.limit/2 && (a.sink == nil || !a.sink.filling)
}

// MayReadAhead reports whether one more task, of an amount, would be admitted at once beside those under way.
func (a *Account) MayReadAhead(amount int64) bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.mayReadAhead(amount)
}

func (a *Account) mayReadAhead(amount int64) bool {
	return a.used+amount <= a.window && a.budget.mayFill(a.sink, amount) && a.canSpare(amount)
}

// canSpare is the budget's canSpare, with the exception of rule 5.
func (a *Account) canSpare(amount int64) bool {
	b := a.budget
	if a.suspended {
		return false
	}
	if a.sink != nil && b.exclusive == a.sink && b.firstRequired() == nil && b.spillable.Len() == 0 && a.used+amount <= b.limit/4 {
		return true
	}
	return b.canSpare(amount)
}

// released admits what may go now that the account holds less.
func (a *Account) released() {
	b := a.budget
	if a.ahead != nil && a.tasks == 0 {
		b.require(a.ahead)
		a.ahead = nil
	}
	b.dispatch()
	if a.ahead != nil && a.mayReadAhead(a.ahead.amount) {
		a.ahead.admit()
		a.ahead = nil
	}
}

// Retire ends a task, and releases an amount.
func (a *Account) Retire(amount int64) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.tasks--
	a.add(-amount)
	a.released()
}

// Acquire is Admit for something that is only held, such as an open file. The caller calls release once.
func (a *Account) Acquire(ctx context.Context, amount int64) (release func(), err error) {
	var activity Activity
	if _, err := a.Admit(ctx, &activity, amount); err != nil {
		return nil, err
	}
	a.budget.Stop(&activity)
	return func() { a.Retire(amount) }, nil
}

// Add takes an amount that is already in use, or releases one if it is negative. It never waits.
func (a *Account) Add(amount int64) {
	if amount == 0 {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.add(amount)
	if amount < 0 {
		a.released()
	}
}

// TryAdd takes an amount for a task that is under way, if the budget can spare it and the account stays
// within a quarter more than its window.
func (a *Account) TryAdd(amount int64) bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	ok := a.used+amount <= a.window+a.window/4 && a.canSpare(amount)
	if ok {
		a.add(amount)
	}
	return ok
}

// Close retires the account's tasks, and releases all that it has taken. No request of it may be waiting.
func (a *Account) Close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.tasks = 0
	a.add(-a.used)
	a.released()
}

// Used is how much the account holds, apart from what it has borrowed.
func (a *Account) Used() int64 {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.used
}

// Borrow takes an amount outside the account's window, for something that only saves time, and reports whether the
// budget could spare it. What is urgent is refused only where a task would have to drop its pages.
func (a *Account) Borrow(amount int64, urgent bool) bool {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	ok := a.canSpare(amount) || urgent && !a.mustEvict(amount)
	if ok {
		b.used += amount
	}
	return ok
}

// Overdraw is Borrow for something that the scan cannot do without, and has only one of at a time.
func (a *Account) Overdraw(amount int64) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.used += amount
}

// Repay releases what was borrowed.
func (a *Account) Repay(amount int64) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.used -= amount
	a.released()
}
