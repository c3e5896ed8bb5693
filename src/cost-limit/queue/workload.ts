import {
  afterFirstTime,
  afterRound,
  atCapacity,
  atTime,
  type Control,
  limitedTo,
  UNLIMITED,
} from './controller.ts';
import { isSurge, Surge } from './surge.ts';
import { type Kind, SLACK_MS, UsualTimes } from './usual-times.ts';

/** Requests may finish in waves, so a round lasts as long as one of them takes, within these bounds. */
const ROUND = { samples: 40, minMs: 100, maxMs: 600 };
/** For an API that finishes few requests. */
const LONG_ROUND = { samples: 12, ms: 1500 };
/** A request hangs if others have passed it that started this many times its expected time later. */
const HANGING = { times: 8, unknownMs: 1000 };
const OVERDUE = { times: 5, plusMs: 250 };
const OVERDUE_FOR_STALL = 8;
/** A stall that has lasted this long will leave more than the API can catch up with, so nothing waits for its end. */
const LONG_STALL_MS = 2000;
/** With this few requests in flight, their times are the usual ones. */
const UNCONTENDED = 1.5;

/** One request, while the API works on it. */
export interface Run {
  readonly kind: Kind;
  startedAt: number;
  isAmongFirst: boolean;
  /** It ran beside a backlog that the limit has since stopped, so its time is mostly a wait. */
  metBacklog: boolean;
}

/** Measures the requests in flight, and keeps the limit on them. Times are milliseconds since 1970. */
export class Workload {
  readonly usual = new UsualTimes();
  /** Set while nothing has finished for far longer than usual. */
  stalledAt: number | undefined;
  /** From the last round: the mean number of requests in flight, their mean time, the part of it that was a wait, and their rate. */
  recent = { running: 1, ms: 0, delayMs: 0, arrivalsPerMs: 0 };
  #control: Control = UNLIMITED;
  /** In the order of their start. One that hangs while others pass it is taken out. */
  readonly #running = new Set<Run>();
  #round = { from: 0, started: 0, samples: 0, ms: 0, usualMs: 0, wasFull: false };
  /** After a deep cut, a round begins only when this many requests have started under the new limit, and finished. */
  #settling = { since: 0, left: 0 };
  #fullAt = 0;
  #surge: Surge | undefined;
  #lastFinish = { at: 0, startedAt: 0, ms: 0, inflation: 1 };

  get limit(): number {
    return Math.round(this.#control.limit);
  }

  get running(): number {
    return this.#running.size;
  }

  /** False while a backlog from before a cut is being worked off, which may finish all at once. */
  isLongStall(now: number): boolean {
    return now - (this.stalledAt ?? now) > LONG_STALL_MS && this.#settling.left === 0;
  }

  /** Call it while any request waits for the limit. */
  noteFull(now: number): void {
    this.#fullAt = now;
    this.#round.wasFull = true;
  }

  start(run: Run, now: number): void {
    // Idle time is no part of a round.
    if (this.#running.size === 0 && this.#round.samples === 0) this.#round.from = now;
    this.#round.started++;
    run.startedAt = now;
    const isOverLimit = this.#running.size >= this.limit;
    if (!isOverLimit && isSurge(this.#running.size, this.recent)) this.#surge ??= new Surge(this.recent, now);
    this.#surge?.noteStart();
    run.metBacklog = this.stalledAt !== undefined || (isOverLimit && this.#settling.left > 0);
    const mayWaitAtApi = run.metBacklog || (this.#surge !== undefined && run.kind.samples > 0);
    run.isAmongFirst = run.kind.firstsLeft > 0 && !mayWaitAtApi;
    if (run.isAmongFirst) run.kind.firstsLeft--;
    run.kind.running++;
    this.#running.add(run);
  }

  /** A request that failed, or was cut off, says nothing about the API's usual time. If it did so in time, the API is alive. */
  finish(run: Run, now: number, hasFailed: boolean): void {
    const { kind, startedAt } = run;
    kind.running--;
    const ms = now - startedAt;
    if (run.isAmongFirst && hasFailed) kind.firstsLeft++;
    else if (run.isAmongFirst) {
      this.usual.addFirst(kind, ms, now);
      this.#control = afterFirstTime(this.#control, ms, this.#running.size, now);
    }
    const usualMs = this.usual.usualMs(kind) ?? ms + 1;
    const isOverdue = ms > overdueMs(usualMs);
    if (!this.#running.delete(run) || (hasFailed && isOverdue)) return;
    if (!hasFailed) this.#surge?.noteFinish(run, this.usual.usualMs(kind), now);
    this.#lastFinish = { at: now, startedAt, ms, inflation: Math.max(1, ms / (usualMs + SLACK_MS)) };
    if (this.stalledAt !== undefined) this.#resume(now, isOverdue);
    else if (hasFailed) return;
    else if (this.#settling.left > 0) {
      if (startedAt >= this.#settling.since) this.#settling.left--;
      this.#beginRound(now);
    } else this.#count(kind, ms, usualMs, now);
  }

  /** Looks for requests that hang, and for a stall. Neither shows in those that finish. */
  check(now: number): void {
    this.#adopt(atTime(this.#control, now, this.#fullAt), now);
    if (this.#surge) this.#checkSurge(this.#surge, now);
    const last = this.#lastFinish;
    let overdue = 0;
    for (const run of this.#running) {
      const usualMs = this.usual.usualMs(run.kind);
      const expectedMs = ((usualMs ?? HANGING.unknownMs) + SLACK_MS) * last.inflation + last.ms;
      if (last.startedAt - run.startedAt > HANGING.times * expectedMs) this.#running.delete(run);
      // A kind that has never finished may simply take long.
      else if (usualMs && now - Math.max(run.startedAt, last.at) > overdueMs(usualMs)) overdue++;
    }
    if (overdue >= Math.min(OVERDUE_FOR_STALL, this.limit)) this.stalledAt ??= now;
    else if (this.#running.size === 0) this.stalledAt = undefined;
  }

  #checkSurge(surge: Surge, now: number): void {
    const capacity = surge.capacity(this.#running, (kind) => this.usual.usualMs(kind), now);
    if (capacity !== undefined || surge.isOver(now)) this.#surge = undefined;
    if (capacity === undefined) return;
    // What was first timed during the surge was timed with its wait.
    for (const run of this.#running) {
      if (run.isAmongFirst) surge.newKinds.add(run.kind);
      run.isAmongFirst = false;
      run.metBacklog = true;
    }
    for (const kind of surge.newKinds) this.usual.forget(kind);
    this.#adopt(atCapacity(capacity, now), now);
    this.#settle(now);
  }

  /** If it was the whole API that stalled, what waited must not reach it all at once, and its times teach nothing. */
  #resume(now: number, wasWholeApi: boolean): void {
    this.stalledAt = undefined;
    if (!wasWholeApi) return;
    const limit = Math.min(
      this.#control.trial?.from ?? this.limit,
      Math.max(OVERDUE_FOR_STALL, this.#running.size),
    );
    this.#adopt(limitedTo(limit, now), now);
    this.#settling = { since: now, left: 1 };
  }

  #count(kind: Kind, ms: number, usualMs: number, now: number): void {
    const round = this.#round;
    round.samples++;
    round.ms += ms;
    round.usualMs += usualMs;
    this.usual.add(kind, ms);
    const { trial } = this.#control;
    const needed = now - round.from >= LONG_ROUND.ms || trial?.isRoutine ? LONG_ROUND : ROUND;
    const spanMs = Math.max(ROUND.minMs, Math.min(round.ms / round.samples, ROUND.maxMs));
    if (round.samples >= needed.samples && now >= Math.max(round.from + spanMs, trial?.until ?? 0))
      this.#endRound(now);
  }

  #endRound(now: number): void {
    const { from, started, samples, ms, usualMs, wasFull } = this.#round;
    const { inflation, change, noise } = this.usual.compare();
    // By Little's law, this many were in flight if nothing has changed.
    const [running, steady] = [this.#running.size + 1, ms / (now - from)];
    const before = this.#control;
    const isChanging = running > 1.5 * steady || change > 1.15 || change < 0.8;
    const after = afterRound(
      before,
      {
        inflation,
        totalInflation: ms / usualMs,
        change,
        noise,
        served: usualMs / (now - from),
        isChanging,
        meanMs: ms / samples,
        running,
        wasFull,
      },
      now,
    );
    // A trial can take a full API for a slow one. In a flood, that would hide how late the familiar kinds are.
    const isDoubtful = after.limit === Number.POSITIVE_INFINITY && this.#surge?.isFlood(now);
    const correction = isDoubtful ? undefined : after.correction;
    if (correction) {
      this.usual.correct(correction);
      this.usual.learn(
        inflation / correction,
        Math.abs(Math.log(correction)) > 0.25 ? 'correction' : 'trial',
      );
    } else {
      const isCalm = after.limit === Number.POSITIVE_INFINITY && !this.#surge && inflation < 2 && !isChanging;
      this.usual.learn(steady <= UNCONTENDED ? 1 : isCalm ? Math.max(1, inflation) : undefined, 'calm');
    }
    this.recent = {
      running: Math.max(1, steady),
      ms: ms / samples,
      // The wait comes back when the trial ends.
      delayMs: before.trial ? this.recent.delayMs : Math.max(0, ms - usualMs) / samples,
      arrivalsPerMs: started / (now - from),
    };
    this.#adopt(after, now);
    this.#beginRound(now);
  }

  #adopt(control: Control, now: number): void {
    const isDeepCut = control.limit < 0.8 * this.#control.limit && control.trial !== this.#control.trial;
    const isFirstLimit =
      control.limit < this.#control.limit && this.#control.limit === Number.POSITIVE_INFINITY;
    this.#control = control;
    if (isFirstLimit) this.#fullAt = now;
    if (isDeepCut || isFirstLimit) this.#settle(now);
  }

  #settle(now: number): void {
    this.#settling = { since: now, left: Math.min(this.limit, 30) };
    this.usual.dropRound();
  }

  #beginRound(now: number): void {
    this.#round = { from: now, started: 0, samples: 0, ms: 0, usualMs: 0, wasFull: false };
  }
}

function overdueMs(usualMs: number): number {
  return OVERDUE.times * usualMs + OVERDUE.plusMs;
}
